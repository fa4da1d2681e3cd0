package inspect

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// queueOf has the first held of these sessions hold, and the rest wait.
func queueOf(path string, kind Kind, held int, sessions ...int64) Status {
	s := Status{Path: path, Kind: kind}
	for i, session := range sessions {
		e := Entry{Node: fmt.Sprint(path[1:], "-", i), State: Waiting, Owner: Owner{Session: session}}
		if i < held {
			e.State = Holding
		}
		s.Queue = append(s.Queue, e)
	}
	return s
}

// canAllFinish lets each session that waits for nothing leave, until none can.
func canAllFinish(paths []Status) bool {
	finished := map[int64]bool{}
	for range 10 {
		blocked := map[int64]bool{}
		for _, p := range paths {
			holders := p.Holders()
			left := slices.DeleteFunc(p.Holders(), func(h Entry) bool { return finished[h.Session] })
			for _, e := range p.Queue[len(holders):] {
				blocked[e.Session] = blocked[e.Session] || len(left) == len(holders) || len(left) > 0 && p.Kind == Lock
			}
		}
		for session := range int64(10) {
			finished[session] = !blocked[session]
		}
	}
	return !slices.Contains(slices.Collect(maps.Values(finished)), false)
}

func TestCyclesAreFoundExactlyWhenSomeoneCannotFinish(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var paths []Status
		for i := range rapid.IntRange(1, 6).Draw(t, "paths") {
			sessions := rapid.SliceOfN(rapid.Int64Range(1, 8), 1, 4).Draw(t, "sessions")
			kind := rapid.SampledFrom([]Kind{Lock, Semaphore}).Draw(t, "kind")
			paths = append(paths, queueOf(fmt.Sprint("/", i), kind, rapid.IntRange(1, len(sessions)).Draw(t, "held"), sessions...))
		}
		cycles := cyclesOf(stuckWaits(paths))
		require.Equal(t, canAllFinish(paths), len(cycles) == 0)
		for _, c := range cycles {
			require.True(t, c.Suspected)
			for i, step := range c.Steps {
				require.Equal(t, []State{Holding, Waiting}, []State{step.Holder.State, step.Waiter.State})
				require.Equal(t, step.Holder.Session, c.Steps[(i+1)%len(c.Steps)].Waiter.Session)
			}
		}
	})
}

func TestOnlyACycleOfNestedLocksIsCertain(t *testing.T) {
	a, b := queueOf("/a", Lock, 1, 1, 4), queueOf("/b", Lock, 1, 2, 3)
	require.Empty(t, cyclesOf(stuckWaits([]Status{a, b})))

	a.Queue[1].inside, b.Queue[1].inside = "elsewhere/b-0", "a-0"
	cycles := cyclesOf(stuckWaits([]Status{a, b}))
	require.Len(t, cycles, 1)
	require.Len(t, cycles[0].Steps, 2)
	require.False(t, cycles[0].Suspected)

	b.Queue[1].Owner = Owner{Session: 1}
	require.True(t, cyclesOf(stuckWaits([]Status{a, b}))[0].Suspected)
}
