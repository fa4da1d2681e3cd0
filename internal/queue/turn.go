package queue

import (
	"slices"

	"github.com/zkrecipes/zkrecipes/internal/batch"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
)

// turn is one caller's use of a node: its hold, and all that is nested in that.
type turn struct {
	node    *node
	decided chan struct{}

	// Set before decided is closed: err, or else the rest.
	err    error
	tenure *supervisor.Tenure
	token  int64
}

// quit takes out a caller that never made its hold. If it was the last, it returns the node's delete.
func (t *turn) quit(party *batch.Party) *outcome {
	n := t.node
	n.engine.mu.Lock()
	defer n.engine.mu.Unlock()
	defer n.joinParty(party)()
	if granted := t.tenure != nil; granted {
		n.do(n.life.Release(n.holdsTogether()))
	} else {
		n.do(n.life.Quit(t))
	}
	return n.gone
}

// attach lets the node tell h of its loss.
func (t *turn) attach(h *Hold) {
	n := t.node
	n.engine.mu.Lock()
	defer n.engine.mu.Unlock()
	if h.parent == nil {
		t.decided = nil // spent, and a hold may last long
	}
	h.index, n.holds = len(n.holds), append(n.holds, h)
	if failure := n.life.Failure(); failure != nil {
		h.scope.cancel(lossOf(failure))
	}
}

// release takes h off the node, unless it is off already, and returns the write that this starts, if any.
func (t *turn) release(h *Hold, party *batch.Party) *outcome {
	n := t.node
	n.engine.mu.Lock()
	defer n.engine.mu.Unlock()
	switch {
	case h.released:
		return n.gone
	case h.frozen > 0:
		h.releaseDue = true
		return nil
	}
	defer n.joinParty(party)()
	h.detach()
	if n.gone != nil || h.shared {
		return n.gone
	}
	return n.downgrade
}

// detach takes h off its node. It needs the engine's lock.
func (h *Hold) detach() {
	n := h.turn.node
	h.released = true
	h.recount()
	last := len(n.holds) - 1
	n.holds[h.index], n.holds[last].index = n.holds[last], h.index
	n.holds = slices.Delete(n.holds, last, last+1)
	n.passOn()
	n.do(n.life.Release(h.shared))
}
