package history

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/anishathalye/porcupine"
)

// changesOf sorts holds and marks into the history of each path.
func changesOf(holds []*Hold, marks []*Mark) map[string][]change {
	paths := map[string][]change{}
	for _, h := range holds {
		if h.Granted < h.end() {
			paths[h.Path] = append(paths[h.Path], change{at: h.Granted, grant: h}, change{at: h.end(), end: h})
		}
	}
	for _, m := range marks {
		paths[m.Path] = append(paths[m.Path], change{at: m.At, mark: m})
	}
	for _, changes := range paths {
		slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.at, b.at) })
	}
	return paths
}

// checkPath has porcupine judge one path, and returns the state that it ends in.
//
// Each change is pinned to its instant, and not spread over the call that made it.
// That is stricter, since holds may not be moved apart, and it keeps the search linear.
func checkPath(path string, start state, changes []change) (state, error) {
	operations := make([]porcupine.Operation, len(changes))
	for i, c := range changes {
		operations[i] = porcupine.Operation{Input: c, Call: int64(c.at), Return: int64(c.at)}
	}
	model := porcupine.Model{
		Init: func() any { return &start },
		Step: func(before, input, _ any) (bool, any) {
			after, err := before.(*state).apply(input.(change))
			return err == nil, &after
		},
	}
	end, reasons := replay(start, changes)
	if porcupine.CheckOperations(model, operations) {
		return end, nil
	}
	return end, fmt.Errorf("the history of %s is illegal: %w", path, reasons)
}

// replay gives what porcupine does not: the last state, and the first few reasons.
func replay(s state, changes []change) (state, error) {
	const enough = 5
	var reasons []error
	for _, c := range changes {
		var err error
		s, err = s.apply(c)
		if err != nil && len(reasons) < enough {
			reasons = append(reasons, err)
		}
	}
	return s, errors.Join(reasons...)
}
