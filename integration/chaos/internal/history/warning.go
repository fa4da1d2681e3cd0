package history

import (
	"errors"
	"fmt"
	"slices"
)

// Loss is a kind of lost hold.
type Loss string

// Only an Overtaken hold has a margin.
const (
	Forced    Loss = "expired by force"      // nothing can warn of that
	Asleep    Loss = "while paused"          // nor reach a stopped process
	Unopposed Loss = "with no rival's grant" // before the holder unlocked, or was killed
	Overtaken Loss = "overtaken by a rival"
)

// checkWarnings measures how long before a rival's grant each loser was told.
// The holds are in order of grant.
func (l *Log) checkWarnings(holds []*Hold) error {
	var late []error
	for i, h := range holds {
		if h.Told == 0 {
			continue
		}
		loss, rival := l.classify(h, holds[i+1:])
		if l.tally.Losses[loss]++; loss != Overtaken {
			continue
		}
		margin := rival.Granted - h.Told
		if l.tally.Losses[Overtaken] == 1 || margin < l.tally.Margin {
			l.tally.Margin = margin
		}
		if margin < l.grace {
			late = append(late, fmt.Errorf("%w: %v had %v before %v", ErrLate, h, margin, rival))
		}
	}
	return errors.Join(late...)
}

func (l *Log) classify(h *Hold, later []*Hold) (_ Loss, rival *Hold) {
	if h.revoked != 0 && h.revoked < h.Told {
		return Forced, nil
	}
	if slices.ContainsFunc(l.pauses, func(p pause) bool { return p.client == h.Client && p.from < h.Told && p.to > h.Granted }) {
		return Asleep, nil
	}
	for _, other := range later {
		if h.Released != 0 && other.Granted > h.Released {
			break
		}
		if other.Path == h.Path && other.conflicts(h) && other.Granted < other.end() {
			return Overtaken, other
		}
	}
	return Unopposed, nil
}
