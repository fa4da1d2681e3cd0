package history

import (
	"errors"
	"fmt"
	"slices"
)

// The violations.
var (
	ErrConflict = errors.New("conflicting holds were valid together")
	ErrToken    = errors.New("a token did not rise")
	ErrCapacity = errors.New("too many leases")
	ErrTick     = errors.New("a tick ran again")
	ErrEarly    = errors.New("a barrier was passed early")
	ErrLate     = errors.New("a holder was told late")
)

// A change is one step in the history of a path. Exactly one pointer is set.
type change struct {
	at         Instant
	grant, end *Hold
	mark       *Mark
}

// state is the model of one path. Its methods leave their receiver as it was.
type state struct {
	holders []*Hold
	highest int64 // of all tokens
	writer  *Hold // the latest
	tick    int64
	present int  // members that may have a node
	open    bool // a quorum has been present since the barrier was last empty
}

// apply returns the next state, also when the change is a violation.
func (s state) apply(c change) (state, error) {
	switch {
	case c.grant != nil:
		return s.granted(c.grant), errors.Join(s.checkRoom(c.grant), s.checkOrder(c.grant))
	case c.end != nil:
		s.holders = slices.DeleteFunc(slices.Clone(s.holders), func(h *Hold) bool { return h == c.end })
		return s, nil
	case c.mark.Step == Arrived:
		s.present++
		s.open = s.open || s.present >= Quorum
		return s, nil
	case c.mark.Step == Left:
		s.present--
		s.open = s.open && s.present > 0
	}
	return s, s.checkWaited(c.mark)
}

func (s state) granted(h *Hold) state {
	s.holders = append(slices.Clone(s.holders), h)
	s.highest, s.tick = max(s.highest, h.Token), max(s.tick, h.Tick)
	if h.Mode == Exclusive {
		s.writer = h
	}
	return s
}

func (s state) checkRoom(h *Hold) error {
	leases := h.Count
	for _, other := range s.holders {
		leases += other.Count
		if h.conflicts(other) {
			return fmt.Errorf("%w: %v and %v", ErrConflict, other, h)
		}
	}
	if leases > Capacity {
		return fmt.Errorf("%w: %v joined %v", ErrCapacity, h, s.holders)
	}
	if h.Mode == Member && !s.open {
		return fmt.Errorf("%w: %v entered with %d of %d present", ErrEarly, h, s.present, Quorum)
	}
	return nil
}

func (s state) checkOrder(h *Hold) error {
	switch {
	case h.Tick != 0 && h.Tick <= s.tick:
		return fmt.Errorf("%w: %v has tick %d, after %d", ErrTick, h, h.Tick, s.tick)
	case s.writer != nil && s.writer.Owner == h.Owner:
		if h.Token != s.writer.Token {
			return fmt.Errorf("%w: %v should keep that of %v", ErrToken, h, s.writer)
		}
	case h.Mode == Exclusive && h.Token <= s.highest:
		return fmt.Errorf("%w: %v came after token %d", ErrToken, h, s.highest)
	case h.Mode == Shared && s.writer != nil && h.Token <= s.writer.Token:
		return fmt.Errorf("%w: %v came after %v", ErrToken, h, s.writer)
	}
	return nil
}

// checkWaited requires that a wait outlasted every hold that stood when it began.
func (s state) checkWaited(m *Mark) error {
	for _, h := range s.holders {
		if h.Granted < m.Called {
			return fmt.Errorf("%w: %+v in spite of %v", ErrEarly, *m, h)
		}
	}
	return nil
}
