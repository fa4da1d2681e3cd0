package semaphore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/queue"
)

// maxStraight bounds a session's calls that go for permits without the gate, at one time.
const maxStraight = 64

// call is one attempt at count permits.
type call struct {
	*Semaphore
	*queue.Attempt
	count int
	try   bool
}

// A way leads to permits. The heir is nil for a call that cannot be passed one.
type way func(context.Context, *queue.Heir) (*queue.Hold, error)

func (c call) run(ctx context.Context) (*queue.Hold, error) {
	h, err := c.follow(ctx, c.straight)
	refused := errors.Is(err, errInLine) || !c.try && errors.Is(err, errs.ErrBusy)
	if !refused || ctx.Err() != nil {
		return h, err
	}
	return c.follow(ctx, c.throughGate)
}

// follow goes a way. A call that waits for one permit may be passed that of another in its session meanwhile.
func (c call) follow(ctx context.Context, w way) (*queue.Hold, error) {
	if c.try || c.count > 1 {
		return w(ctx, nil)
	}
	return c.Inherit(ctx, &c.permit, w)
}

var errInLine = errors.New("others are in line, or would have to be")

// straight skips the gate if nobody is in line. Then there is nobody to be unfair to, and the gate's
// two writes are spared. But two tries for several permits could each take a part, and both fail.
func (c call) straight(ctx context.Context, heir *queue.Heir) (*queue.Hold, error) {
	if c.try && c.count > 1 || c.engine.Waiting(c.gateRequest()) > 0 || c.engine.Overloaded(c.whole.Path) {
		return nil, errInLine
	}
	asked := time.Now()
	seen, err := c.ZK.Conn.Glance(ctx, c.gate.Path, c.permit.Path)
	if err != nil { // the gate will meet it again
		return nil, errInLine
	}
	isFull := !c.try && seen[1].Children+c.count > c.capacity // a try must not go by a server that may lag
	if seen[0].Children > 0 || isFull || c.engine.Waiting(c.permit.Trying()) >= min(c.capacity, maxStraight) {
		return nil, errInLine
	}
	return c.take(ctx, heir, true, asked)
}

func (c call) throughGate(ctx context.Context, heir *queue.Heir) (*queue.Hold, error) {
	gate, err := c.passGate(ctx)
	if err != nil {
		return nil, err
	}
	defer c.Drop(gate)
	return gate.Then(ctx, func(ctx context.Context) (*queue.Hold, error) {
		// The gate may have come before the news that its last holder took the rest.
		if c.try && c.count > 1 {
			if err := c.ZK.Do(ctx, func(ctx context.Context) error {
				_, err := c.room(ctx)
				return err
			}); err != nil {
				return nil, err
			}
		}
		return c.take(ctx, heir, c.try, gate.Queued())
	})
}

// gateRequest lets a session's callers for one permit each hold the gate together, since none of
// them can be left with a part of what it needs.
func (c call) gateRequest() *queue.Request {
	request := c.gate
	request.Together = c.count == 1
	return &request
}

// passGate waits for the gate. A try waits too, but only behind calls that are on their way
// through: while there is room for it, and permits keep changing hands.
func (c call) passGate(ctx context.Context) (*queue.Hold, error) {
	if !c.try {
		return c.Take(ctx, c.gateRequest())
	}
	hoping, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	c.engine.AwaitLeaving(ctx, c.permit.Path)
	var changed <-chan struct{}
	started := time.Now()
	if err := c.ZK.Do(hoping, func(ctx context.Context) (err error) {
		if err := c.ZK.Conn.Sync(ctx); err != nil { // our server may not have heard of the last Unlock
			return err
		}
		changed, err = c.room(ctx)
		return err
	}); err != nil {
		return nil, err
	}
	patience := c.ZK.Timeout().Grace() + 4*time.Since(started)
	go func() { giveUp(c.hope(hoping, changed, patience)) }()
	gate, err := c.Take(hoping, c.gateRequest())
	if err != nil && hoping.Err() != nil {
		err = context.Cause(hoping)
	}
	return gate, err
}

// hope returns the reason for a try to leave the gate.
func (c call) hope(ctx context.Context, changed <-chan struct{}, patience time.Duration) (err error) {
	for err == nil {
		select {
		case <-changed:
			changed, err = c.room(ctx)
		case <-time.After(patience):
			// Only a server that answers can say that somebody is in the way.
			if err := c.ZK.Conn.Sync(ctx); err != nil {
				return err
			}
			return fmt.Errorf("%w: someone is waiting at %q", errs.ErrBusy, c.gate.Path)
		case <-ctx.Done():
			return errs.OfContext(ctx)
		}
	}
	return err
}

// room returns errs.ErrBusy unless the call's permits are free, and else a watch on that.
func (c call) room(ctx context.Context) (changed <-chan struct{}, _ error) {
	permits, changed, err := c.ZK.Conn.WatchPath(ctx, c.permit.Path)
	if err != nil || len(permits)+c.count <= c.capacity {
		return changed, err
	}
	if err := firstOf(c.capacity).agree(c.permit.Path, permits); err != nil {
		return nil, err
	}
	c.RecordHolder(c.permit.Path + "/" + order.FindFirstPermit(permits))
	return nil, noneFree(c.permit.Path)
}

// take gets the permits. All who came before since have had theirs.
func (c call) take(ctx context.Context, heir *queue.Heir, try bool, since time.Time) (*queue.Hold, error) {
	request := c.permit
	request.Try = try
	if heir != nil {
		// One more than can hold, so that the holders see that somebody waits.
		return heir.Take(ctx, &request, c.capacity+1, since)
	}
	holds, err := c.TakeAll(ctx, slices.Repeat([]*queue.Request{&request}, c.count))
	if err != nil {
		return nil, err
	}
	return holds[c.count-1], nil
}
