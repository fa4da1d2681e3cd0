package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/batch"
	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
)

// Hold is one successful call. Package recipes documents its methods.
type Hold struct {
	scope      scope
	values     values
	turn       *turn
	outer      *Hold // the hold, of any lock, whose context this one was taken with
	index      int   // in its node's holds; guarded by engine.mu
	frozen     int32 // by so many writes in flight; guarded by engine.mu
	releaseDue bool  // once it is no longer frozen; guarded by engine.mu
	shared     bool
	unlocked   atomic.Bool
	pinned     atomic.Bool // its Unlock is sure to come, so it keeps its node after a loss
	lettingGo  atomic.Bool // it is lost, and the timer that releases it runs
	logsLoss   atomic.Bool // a caller has it, and no loss has been logged
	extra      atomic.Pointer[extras]
	nesting
}

// extras is what few holds need.
type extras struct {
	parts    atomic.Pointer[[]*Hold] // unlocked with this one
	lobby    lobby
	unlocked func()
	span     *span
	signals  [2]signal
	ended    sync.Once
	endedAt  time.Time
}

func newHold(ctx context.Context, turn *turn, shared bool, parent *Hold) *Hold {
	h := &Hold{turn: turn, shared: shared, outer: stillLocked(ctx), values: values{turn.tenure.Context(), context.WithoutCancel(ctx)}}
	h.parent, h.counted = parent, h.access()
	h.scope.hold = h
	h.scope.Context, h.scope.cancel = context.WithCancelCause(&h.values)
	turn.attach(h)
	h.follow(h.outer)
	return h
}

func (h *Hold) extras() *extras {
	if h.extra.Load() == nil {
		h.extra.CompareAndSwap(nil, new(extras))
	}
	return h.extra.Load()
}

// Context ends on Unlock and on loss.
func (h *Hold) Context() context.Context { return &h.scope }

// Token is the fencing token.
func (h *Hold) Token() int64 { return h.turn.token }

// Place is the node behind the hold.
func (h *Hold) Place() *Place {
	n := h.turn.node
	n.engine.mu.Lock()
	defer n.engine.mu.Unlock()
	return n.place
}

// Err is nil while the hold is good, and then says why it ended.
func (h *Hold) Err() error {
	if h.scope.Context.Err() == nil {
		err := h.lossErr()
		if err == nil {
			return nil
		}
		h.scope.cancel(err)
	}
	return context.Cause(h.scope.Context)
}

// ValidUntil is the lease's end. It stops moving when the hold ends.
func (h *Hold) ValidUntil() time.Time {
	until := h.turn.tenure.Until()
	err := h.Err()
	if err == nil {
		return until
	}
	x := h.extras()
	x.ended.Do(func() {
		x.endedAt = until
		// Only a lapse leaves the rest of the lease to run.
		if now := time.Now(); !errors.Is(err, errs.ErrLapsed) && now.Before(until) {
			x.endedAt = now
		}
	})
	return x.endedAt
}

// Unlock ends the hold, and waits up to T/10 for the delete or downgrade that this calls for.
func (h *Hold) Unlock() error { return h.UnlockWithin(context.Background()) }

// UnlockWithin is Unlock, with a wait that also ends with ctx.
func (h *Hold) UnlockWithin(ctx context.Context) error {
	zk := h.turn.node.zk
	writes, err := h.end(nil)
	if len(writes) == 0 {
		return err
	}
	if errors.Is(err, errs.ErrClosed) && zk.Conn.Err() != nil {
		err = fmt.Errorf("%w: %w", errs.ErrLost, err) // Close did not wait this long
	}
	return cmp.Or(err, await(ctx, zk, writes...))
}

// Abandon unlocks a hold that its caller will never see.
func (h *Hold) Abandon(ctx context.Context) {
	writes, _ := h.end(nil)
	linger(ctx, h.turn.node.zk, writes...)
}

// end releases h and its parts, whose deletes go in one write.
func (h *Hold) end(party *batch.Party) (writes []*outcome, err error) {
	again := h.unlocked.Swap(true)
	if again {
		return nil, errs.ErrNotHeld
	}
	_ = h.Err() // a last look at the clock
	h.scope.cancel(errs.ErrNotHeld)
	err = h.Err()
	if errors.Is(err, errs.ErrNotHeld) {
		err = nil
	}
	if party == nil && h.parts() != nil {
		party = h.turn.node.zk.Party()
		defer party.Close()
	}
	write := h.turn.release(h, party)
	if write != nil {
		writes = append(writes, write)
	}
	if x := h.extra.Load(); x != nil && x.unlocked != nil {
		x.unlocked()
	}
	h.endSpan()
	if err != nil {
		h.logLoss() // the loss may be so new that lose has not been called
	}
	for _, part := range slices.Backward(h.parts()) {
		more, _ := part.end(party) // h's error covers a part's loss
		writes = append(writes, more...)
	}
	return writes, err
}

// Retain keeps the hold's node, even past Unlock, until release is called.
func (h *Hold) Retain() (release func()) {
	n := h.turn.node
	n.update(func() { n.life.Nest(false) })
	return func() { n.update(func() { n.do(n.life.Release(false)) }) }
}

// AwaitCleanUp waits for what must follow the work under h, for as long as h is good. If h has ended
// it waits T/10, as Unlock does, and if ctx has, only a moment.
func (h *Hold) AwaitCleanUp(ctx context.Context, done chan struct{}) {
	select {
	case <-done:
		return
	case <-ctx.Done():
	case <-h.scope.Done():
	}
	if h.Err() != nil {
		ctx = context.WithoutCancel(ctx) // it has ended with h
	}
	linger(ctx, h.turn.node.zk, &outcome{done: done})
}

// SetData replaces the user's data in the hold's node.
func (h *Hold) SetData(ctx context.Context, data []byte) error {
	if !h.turn.node.Marker.TakesNewData() {
		return fmt.Errorf("%w: new data in a node with latch names would strand a waiting LeaderLatch", errs.ErrInvalidArgument)
	}
	if err := errors.Join(order.CheckData(data), h.Err()); err != nil {
		return err
	}
	owner := h.turn.node.engine.owner
	owner.Data = slices.Clone(data)
	return h.Call(ctx, func(ctx context.Context, p *Place) error {
		p.dataLock <- struct{}{}
		defer func() { <-p.dataLock }()
		set := zkconn.Op{Type: zkconn.Set, Path: p.Node(), Data: p.encodeOwner(owner), Version: zkconn.AnyVersion}
		return p.MapNoNodeError(p.ZK.Repeat(ctx, set))
	})
}

// Call runs fn on the hold's place. It returns when ctx or h ends, leaving fn to finish.
func (h *Hold) Call(ctx context.Context, fn func(context.Context, *Place) error) error {
	return h.during(ctx, func(ctx context.Context) error {
		return h.turn.node.zk.Do(ctx, func(ctx context.Context) error { return fn(ctx, h.Place()) })
	})
}
