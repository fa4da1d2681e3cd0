package supervisor

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/clock"
	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/lease"
)

// Tenure is an unbroken stretch of lease. Every hold belongs to one, and is lost
// with it. A lease that returns after a lapse starts another.
type Tenure struct {
	ctx   context.Context
	end   context.CancelCauseFunc
	clock *clock.Clock
	term  atomic.Pointer[term]
}

type term struct{ notice, until time.Time }

// Tenure returns the running tenure. If the lease is too short to grant a lock
// on, it returns nil and a channel that is closed when the lease has grown.
func (zk *ZKSession) Tenure() (*Tenure, <-chan struct{}) {
	zk.mu.Lock()
	defer zk.mu.Unlock()
	if zk.tenure != nil && zk.tenure.Err() == nil {
		return zk.tenure, nil
	}
	until, timeout := zk.lease.Until(), zk.lease.Timeout()
	if zk.ctx.Err() != nil || until.Sub(zk.config.Clock.Now()) <= timeout.Notice() {
		return nil, zk.renewed.Listen()
	}
	t := &Tenure{clock: zk.config.Clock}
	t.ctx, t.end = context.WithCancelCause(zk.ctx)
	t.extend(until, timeout)
	t.sound(timeout.Grace())
	zk.tenure = t
	return t, nil
}

// Starve records that a node has given up its place for want of lease. Until a round
// shows that the lease is keeping up again, Health says so and AwaitLease waits.
func (zk *ZKSession) Starve() {
	zk.mu.Lock()
	defer zk.mu.Unlock()
	zk.starved = true
}

func (zk *ZKSession) isStarved() bool {
	zk.mu.Lock()
	defer zk.mu.Unlock()
	return zk.starved
}

// AwaitLease keeps a session that cannot use a place in a queue from taking one.
func (zk *ZKSession) AwaitLease(ctx context.Context) error {
	for zk.isStarved() {
		tenure, renewed := zk.Tenure()
		if tenure != nil {
			break
		}
		if err := zk.Await(ctx, renewed); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tenure) extend(until time.Time, timeout lease.Timeout) {
	t.term.Store(&term{until.Add(-timeout.Notice()), until})
}

// sound ends the tenure when its notice is due. It looks at least once in each interval,
// since timers stand still while the machine sleeps.
func (t *Tenure) sound(interval time.Duration) {
	if t.Err() == nil {
		time.AfterFunc(min(t.left(), interval), func() { t.sound(interval) })
	}
}

func (t *Tenure) left() time.Duration { return t.term.Load().notice.Sub(t.clock.Now()) }

// Context ends with the tenure, a little over T/10 before Until.
func (t *Tenure) Context() context.Context { return t.ctx }

// Until is the lease's end.
func (t *Tenure) Until() time.Time { return t.clock.Plain(t.term.Load().until) }

// Err says why the tenure has ended. It reads the clock, since after a pause of
// the process the alarm may not have sounded yet.
func (t *Tenure) Err() error {
	if t.ctx.Err() == nil {
		if t.left() > 0 {
			return nil
		}
		t.end(errs.ErrLapsed)
	}
	return context.Cause(t.ctx)
}
