package queue

import (
	"cmp"
	"context"
	"errors"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
)

type holdKey struct{}

// enclosing returns the innermost hold that ctx comes from, or nil.
func enclosing(ctx context.Context) *Hold {
	h, _ := ctx.Value(holdKey{}).(*Hold)
	return h
}

// stillLocked is enclosing, but passes over holds that have been unlocked, lost or not.
func stillLocked(ctx context.Context) *Hold {
	h := enclosing(ctx)
	for h != nil && h.unlocked.Load() {
		h = h.outer
	}
	return h
}

// lossWithin says why a hold that ctx comes from was lost, if one was and is not yet unlocked.
func lossWithin(ctx context.Context) error { return stillLocked(ctx).lossErr() }

// Ended says why a loop that takes one hold after another with ctx must stop, if it must.
func (e *Engine) Ended(ctx context.Context) error {
	return cmp.Or(errs.OfContext(ctx), context.Cause(e.supervisor.Context()), lossWithin(ctx))
}

// scope is a context that carries a hold, and ends when that does.
type scope struct {
	context.Context
	cancel context.CancelCauseFunc
	hold   *Hold
}

func (s *scope) Value(key any) any {
	if key == (holdKey{}) {
		return s.hold
	}
	if value := s.hold.spanValue(key); value != nil {
		return value
	}
	return s.Context.Value(key)
}

// Err asks the hold, which reads the clock.
func (s *scope) Err() error {
	if err := s.hold.Err(); err != nil {
		s.cancel(err)
	}
	return s.Context.Err()
}

// values is a tenure's context with a caller's values.
type values struct {
	context.Context
	caller context.Context
}

func (v *values) Value(key any) any {
	if value := v.caller.Value(key); value != nil {
		return value
	}
	return v.Context.Value(key)
}

// within returns a context that carries h, and ends with h or with ctx. The
// caller stops it when it is done.
func (h *Hold) within(ctx context.Context) (_ context.Context, stop func()) {
	s := &scope{hold: h}
	s.Context, s.cancel = context.WithCancelCause(ctx)
	detach := context.AfterFunc(h.scope.Context, func() { s.cancel(h.Err()) })
	return s, func() {
		detach()
		s.cancel(h.Err())
	}
}

// during calls fn with a context that also ends with h. If fn fails and h has ended, that is the error.
func (h *Hold) during(ctx context.Context, fn func(context.Context) error) error {
	ctx, stop := h.within(ctx)
	defer stop()
	if err := fn(ctx); err != nil {
		return cmp.Or(h.Err(), err)
	}
	return nil
}

// Do runs work and unlocks, also on a panic. Its error matches the work's, and
// errs.ErrLost if the hold was lost.
func (h *Hold) Do(ctx context.Context, work func(context.Context) error) (err error) {
	h.pin()
	defer func() {
		// The work may have unlocked early, which leaves only a loss to report.
		unlock := h.Unlock()
		if errors.Is(unlock, errs.ErrNotHeld) {
			unlock = h.Err()
			if errors.Is(unlock, errs.ErrNotHeld) {
				return
			}
		}
		if err == nil {
			err = unlock
		} else if unlock != nil && !errors.Is(err, unlock) {
			err = errors.Join(unlock, err)
		}
	}()
	if ctx.Done() == nil {
		return work(h.Context())
	}
	ctx, stop := h.within(ctx)
	defer stop()
	return work(ctx)
}

// lossErr says why h, or a hold around it, was lost. An unlock is no loss. h may be nil.
func (h *Hold) lossErr() error {
	var good *supervisor.Tenure // holds mostly have the same, so read the clock once
	for ; h != nil; h = h.outer {
		var err error
		if h.scope.Context.Err() != nil {
			err = context.Cause(h.scope.Context)
		} else if h.turn.tenure != good {
			good, err = h.turn.tenure, h.turn.tenure.Err()
		}
		if err != nil && !errors.Is(err, errs.ErrNotHeld) {
			return err
		}
	}
	return nil
}

// follow ends h when outer is lost, and follows the next hold out when it is unlocked.
func (h *Hold) follow(outer *Hold) {
	if outer == nil {
		return
	}
	stop := context.AfterFunc(outer.scope.Context, func() {
		if err := h.Err(); err == nil {
			h.follow(outer.outer)
		} else if !errors.Is(err, errs.ErrNotHeld) {
			h.lose(err)
		}
	})
	context.AfterFunc(h.scope.Context, func() {
		// If h ended first, by a call of Err that found outer's loss, the function above never runs.
		stopped := stop()
		if stopped && !errors.Is(h.Err(), errs.ErrNotHeld) {
			h.lose(h.Err())
		}
	})
}
