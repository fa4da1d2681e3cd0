package queue

import (
	"cmp"
	"context"
	"fmt"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
)

// The ensemble sees a node, and not the turns on it. So while a write that depends on a hold is in
// flight, the hold is frozen: it can end, but its release waits until the write's outcome is known.

// HoldOf returns the hold whose context ctx is, if it belongs to e.
func (e *Engine) HoldOf(ctx context.Context) (*Hold, error) {
	h := enclosing(ctx)
	switch {
	case h == nil:
		return nil, fmt.Errorf("%w: Held takes a hold or a term of this library", errs.ErrInvalidArgument)
	case h.turn.node.engine != e:
		return nil, fmt.Errorf("%w: the hold on %q belongs to another session", errs.ErrInvalidArgument, h.turn.node.Path)
	}
	return h, nil
}

// Freeze implements store.Guard.
func (h *Hold) Freeze(zk *supervisor.ZKSession) (nodes []string, thaw func(), _ error) {
	all := append([]*Hold{h}, h.parts()...)
	for _, part := range all {
		part.settledPlace()
	}
	if err := h.Err(); err != nil || h.turn.node.zk != zk {
		return nil, nil, cmp.Or(err, errs.ErrExpired)
	}
	mu := &h.turn.node.engine.mu
	mu.Lock()
	defer mu.Unlock()
	if h.released || h.releaseDue {
		return nil, nil, context.Cause(h.scope.Context)
	}
	for _, part := range all {
		part.frozen++
		nodes = append(nodes, part.turn.node.place.Node())
	}
	return nodes, func() {
		mu.Lock()
		defer mu.Unlock()
		for _, part := range all {
			part.frozen--
			if part.frozen == 0 && part.releaseDue {
				part.detach()
			}
		}
	}, nil
}
