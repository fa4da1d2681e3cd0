package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/batch"
	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
)

var errOutOfTime = errors.New("waited long enough")

// Acquire returns a hold: a nested one if ctx comes from a hold on the same path,
// and otherwise after waiting in the queue. A failure leaves no node.
func (e *Engine) Acquire(ctx context.Context, req *Request) (*Hold, error) {
	if req.Err != nil {
		return nil, req.Err
	}
	h, err := e.reenter(ctx, req)
	if h != nil || err != nil {
		return h, err
	}
	return e.Wait(ctx, req, func(ctx context.Context, a *Attempt) (*Hold, error) { return a.queue(ctx, req) })
}

// Do is Acquire and then Hold.Do.
func (e *Engine) Do(ctx context.Context, req *Request, work func(context.Context, *Hold) error) error {
	h, err := e.Acquire(ctx, req)
	if err != nil {
		return err
	}
	return h.Do(ctx, func(ctx context.Context) error { return work(ctx, h) })
}

// Wait repeats try for as long as it fails for an outage, within the patience
// of req, and measures the whole as one acquisition.
func (e *Engine) Wait(ctx context.Context, req *Request, try func(context.Context, *Attempt) (*Hold, error)) (*Hold, error) {
	started := time.Now()
	patience := req.MaxWait
	if req.Try {
		patience = time.Duration(e.supervisor.Timeout())
	}
	wait := ctx
	if patience > 0 {
		var cancel context.CancelFunc
		wait, cancel = context.WithTimeoutCause(ctx, patience, errOutOfTime)
		defer cancel()
	}
	a := new(Attempt)
	h, err := e.throttled(wait, req, func() (*Hold, error) {
		return supervisor.Persist(wait, e.supervisor, func(zk *supervisor.ZKSession) (*Hold, error) {
			// A new one each time, since what the last has left to finish may still look at it.
			a = &Attempt{ZK: zk, engine: e, started: started, leaving: a.leaving}
			return a.run(wait, try)
		})
	})
	if err != nil && ctx.Err() != nil {
		err = errs.OfContext(ctx)
	} else if err != nil && wait.Err() != nil {
		err = e.outOfTime(req)
	}
	if errors.Is(err, errs.ErrBusy) && ctx.Err() == nil {
		err = a.addHolderID(wait, err)
	}
	linger(wait, a.ZK, a.leaving...)
	e.measure(req.Recipe, started, h)
	e.trace(ctx, req, started, h, err)
	h.logIfLost()
	return h, err
}

func (e *Engine) outOfTime(req *Request) error {
	if req.Try {
		return e.supervisor.Unavailable()
	}
	if health := e.supervisor.Health(); health != nil {
		return fmt.Errorf("%w: %w", req.waitedInVain(), health)
	}
	return req.waitedInVain()
}

func (req *Request) waitedInVain() error {
	return fmt.Errorf("%w: waited %v for %q", errs.ErrBusy, req.MaxWait, req.Path)
}

// Attempt is a call's try for a hold, on the session that is live now. It may take several
// holds in a row, if it drops them when it fails.
type Attempt struct {
	ZK *supervisor.ZKSession

	engine  *Engine
	started time.Time
	leaving []*outcome // the deletes of its nodes, which the call waits for once, at its end

	holderPath atomic.Pointer[string] // see RecordHolder
}

func (a *Attempt) run(ctx context.Context, try func(context.Context, *Attempt) (*Hold, error)) (*Hold, error) {
	if loss := lossWithin(ctx); loss != nil {
		return nil, errs.Inherited(loss)
	}
	h, err := try(ctx, a)
	if err == nil && len(a.leaving) > 0 {
		h, err = a.lingerWith(ctx, h)
	}
	if errors.Is(err, errs.ErrDeleted) && lossWithin(ctx) == nil {
		// An expiring session hears that its nodes are deleted before it hears why.
		err = cmp.Or(a.ZK.Do(ctx, a.ZK.Conn.Confirm), err)
	}
	return h, err
}

// lingerWith waits for what the call has given up on its way to h. In an outage that is long enough to lose h.
func (a *Attempt) lingerWith(ctx context.Context, h *Hold) (*Hold, error) {
	linger(ctx, a.ZK, a.leaving...)
	a.leaving = nil
	return a.unlessLost(h)
}

func (a *Attempt) unlessLost(h *Hold) (*Hold, error) {
	if err := h.Err(); err != nil {
		a.Drop(h)
		return nil, err
	}
	return h, nil
}

// Take is Acquire, once.
func (a *Attempt) Take(ctx context.Context, req *Request) (*Hold, error) {
	h, err := a.engine.reenter(ctx, req)
	if h != nil || err != nil {
		return h, err
	}
	return a.queue(ctx, req)
}

// Drop unlocks a hold that the caller will never see.
func (a *Attempt) Drop(h *Hold) {
	writes, _ := h.end(nil)
	a.leaving = append(a.leaving, writes...)
}

func (a *Attempt) queue(ctx context.Context, req *Request) (*Hold, error) {
	if err := a.prepare(ctx, req); err != nil {
		return nil, err
	}
	turn, err := a.engine.join(ctx, a.ZK, req)
	if err != nil {
		return nil, err
	}
	return a.await(ctx, req, turn)
}

// prepare waits until the session can use a place in the queue.
func (a *Attempt) prepare(ctx context.Context, req *Request) error {
	if req.Try {
		a.engine.AwaitLeaving(ctx, req.Path)
	}
	return cmp.Or(a.ZK.AwaitLease(ctx), errs.OfContext(ctx))
}

// await makes the hold once its turn has come.
func (a *Attempt) await(ctx context.Context, req *Request, turn *turn) (*Hold, error) {
	// Whatever else has happened by then, an ended context wins and the turn goes back.
	err := a.ZK.Await(ctx, turn.decided)
	if err == nil {
		err = cmp.Or(errs.OfContext(ctx), turn.err)
	}
	if err != nil {
		a.copyHolder(turn.node)
		a.quit(turn, nil)
		return nil, err
	}
	return a.unlessLost(newHold(ctx, turn, req.holdsTogether(), nil))
}

func (a *Attempt) quit(turn *turn, party *batch.Party) {
	gone := turn.quit(party)
	if gone != nil {
		a.leaving = append(a.leaving, gone)
	}
}
