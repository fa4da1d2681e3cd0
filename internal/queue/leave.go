package queue

import (
	"context"
	"slices"

	"github.com/zkrecipes/zkrecipes/internal/lifecycle"
)

// close lets go of all that the node needed for its callers, and lists it as leaving.
func (n *node) close() {
	n.gone = newOutcome()
	n.cancel()
	n.stopSharing()
	n.stopKeeping()
	n.leavePool()
	n.leaveLine(false)
	if n.ageTimer != nil {
		n.ageTimer.Stop()
	}
	if n.unfollow != nil {
		n.unfollow()
	}
	if n.life.Phase() != lifecycle.Gone {
		n.engine.leaving[n.Path] = append(n.engine.leaving[n.Path], n)
	}
}

// startDelete decides what goes with the node, and has it deleted.
func (n *node) startDelete() {
	if l := n.engine.lines[n.line.key]; l != nil && l.queued > 0 {
		n.expectsRivals = true
	}
	how := removal{baton: n.passesBaton(), seat: n.zk.Seat(n.party)}
	n.zk.Go(func() { n.delete(how) })
}

// finish tells those who wait for the node to be gone.
func (n *node) finish() {
	leaving := n.engine.leaving
	if others := slices.DeleteFunc(leaving[n.Path], func(other *node) bool { return other == n }); len(others) > 0 {
		leaving[n.Path] = others
	} else {
		delete(leaving, n.Path)
	}
	if n.Name != "" {
		n.freeName()
	}
	close(n.gone.done)
}

// AwaitLeaving keeps a TryLock from being refused for this session's own pending deletes.
func (e *Engine) AwaitLeaving(ctx context.Context, path string) {
	e.mu.Lock()
	leaving := slices.Clone(e.leaving[path])
	e.mu.Unlock()
	for _, n := range leaving {
		_ = n.zk.Await(ctx, n.gone.done) // the caller looks at ctx next
	}
}
