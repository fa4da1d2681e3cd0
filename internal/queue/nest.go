package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/notify"
)

// nesting makes each hold a read/write lock, in memory, for the holds nested directly in it.
// It is guarded by engine.mu.
type nesting struct {
	parent   *Hold  // the hold on the same path that this one re-entered
	released bool   // by Unlock, or after a loss
	counted  access // what the parent counts this hold as
	// inside counts the holds nested in this one, by access.
	inside [writing + 1]int32
}

// access is the most that a hold, or one nested in it, still may do.
type access uint8

const (
	nothing access = iota
	reading
	writing
)

// lobby is the calls that wait to nest in a hold. It is guarded by engine.mu.
type lobby struct {
	waiting int
	front   chan struct{}    // full while a writer is next, so that writers go in order
	freed   notify.Condition // when a nested hold has given way
	joined  notify.Condition // when a call starts to wait
}

var errUnlockedMeanwhile = errors.New("the enclosing hold was unlocked")

// Holds reports whether ctx comes from a live hold on path.
func (e *Engine) Holds(ctx context.Context, path string) bool {
	for h := enclosing(ctx); h != nil; h = h.outer {
		if h.isOn(e, path) && !h.unlocked.Load() {
			return true
		}
	}
	return false
}

func (h *Hold) isOn(e *Engine, path string) bool {
	return h.turn.node.engine == e && h.turn.node.Path == path && h.turn.node.Name == ""
}

// reenter returns nothing unless ctx comes from a hold on req's path, or from a lost one.
func (e *Engine) reenter(ctx context.Context, req *Request) (*Hold, error) {
	if loss := lossWithin(ctx); loss != nil {
		return nil, errs.Inherited(loss)
	}
	if req.Alone {
		return nil, nil
	}
	for outer := enclosing(ctx); outer != nil; outer = outer.outer {
		if !outer.isOn(e, req.Path) || outer.turn.node.Member {
			continue
		}
		h, err := outer.nest(ctx, req)
		if !errors.Is(err, errUnlockedMeanwhile) {
			return h, err
		}
	}
	return nil, nil
}

// nest returns a hold inside h, once the others there allow it.
func (h *Hold) nest(ctx context.Context, req *Request) (*Hold, error) {
	shared := req.Marker.Shared()
	freed, err := h.tryToNest(ctx, shared, false)
	if freed != nil && req.Try {
		return nil, h.turn.node.engine.newLocalBusyError(req)
	} else if freed != nil {
		err = h.waitToNest(ctx, req)
	}
	if err != nil {
		return nil, err
	}
	nested := newHold(ctx, h.turn, shared, h)
	if loss := nested.Err(); loss != nil {
		_, _ = nested.end(nil) // it reports that same loss
		return nil, errs.Inherited(loss)
	}
	return nested, nil
}

// tryToNest counts another hold inside h, or returns a channel to wait on. A reader waits only
// for a writer that holds: behind one that waits, it could be waiting for itself.
func (h *Hold) tryToNest(ctx context.Context, shared, atFront bool) (freed <-chan struct{}, _ error) {
	if err := errs.OfContext(ctx); err != nil {
		return nil, err
	}
	if err := h.Err(); err != nil && !errors.Is(err, errs.ErrNotHeld) {
		return nil, errs.Inherited(err)
	}
	turn := h.turn
	turn.node.engine.mu.Lock()
	defer turn.node.engine.mu.Unlock()
	switch {
	case h.unlocked.Load() || h.released:
		return nil, errUnlockedMeanwhile
	case !shared && h.shared:
		return nil, fmt.Errorf("%w: %q", errs.ErrUpgrade, turn.node.Path)
	case h.inside[writing] > 0, !shared && (h.inside[reading] > 0 || !atFront && h.hasLobby()):
		return h.extras().lobby.freed.Listen(), nil
	case shared:
		h.inside[reading]++
	default:
		h.inside[writing]++
	}
	turn.node.life.Nest(shared)
	return nil, nil
}

func (h *Hold) hasLobby() bool {
	x := h.extra.Load()
	return x != nil && x.lobby.waiting > 0
}

func (h *Hold) waitToNest(ctx context.Context, req *Request) error {
	mu, l := &h.turn.node.engine.mu, &h.extras().lobby
	mu.Lock()
	if l.front == nil {
		l.front = make(chan struct{}, 1)
	}
	l.waiting++
	l.joined.Broadcast()
	mu.Unlock()
	defer func() {
		mu.Lock()
		defer mu.Unlock()
		l.waiting--
	}()

	var outOfTime <-chan time.Time
	if req.MaxWait > 0 {
		outOfTime = time.After(req.MaxWait)
	}
	shared, front := req.Marker.Shared(), l.front
	if shared {
		front = nil
	}
	for {
		freed, err := h.tryToNest(ctx, shared, front == nil)
		if freed == nil {
			return err
		} else if front != nil {
			freed = nil // only the writer at the front listens
		}
		select {
		case front <- struct{}{}:
			front = nil
			defer func() { <-l.front }()
		case <-freed:
		case <-h.scope.Done():
		case <-ctx.Done():
		case <-outOfTime:
			return req.waitedInVain()
		}
	}
}

// recount tells the holds around h what has become of it and of those inside it.
func (h *Hold) recount() {
	for ; h.parent != nil && h.access() != h.counted; h = h.parent {
		h.parent.inside[h.counted]--
		h.counted = h.access()
		h.parent.inside[h.counted]++
		if x := h.parent.extra.Load(); x != nil {
			x.lobby.freed.Broadcast()
		}
	}
}

func (h *Hold) access() access {
	switch {
	case !h.released && !h.shared || h.inside[writing] > 0:
		return writing
	case !h.released || h.inside[reading] > 0:
		return reading
	}
	return nothing
}

// awaitLobby reports, by the time that h ends, whether a call waits to nest in outer.
func (h *Hold) awaitLobby(outer *Hold) (waits bool) {
	mu := &h.turn.node.engine.mu
	mu.Lock()
	waits, joined := outer.hasLobby(), outer.extras().lobby.joined.Listen()
	mu.Unlock()
	if waits {
		return true
	}
	select {
	case <-joined:
		return true
	case <-h.scope.Done():
		return false
	}
}
