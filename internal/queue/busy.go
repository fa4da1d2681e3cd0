package queue

import (
	"context"
	"errors"
	"fmt"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
)

// This file decides when a try is refused, and names the holder in errs.ErrBusy.

// waitForTransientPredecessor waits briefly for the deletion of a try's predecessor that may have no holder: a cached
// lock is evicted when its session lists the try, and a tentative znode is deleted if an earlier member is busy.
// It reports whether the predecessor has changed.
func (p *Place) waitForTransientPredecessor(ctx context.Context, predecessor order.Contender) (changed bool) {
	if !predecessor.Kept() && !predecessor.IsTentative() {
		return false
	}
	p.notifyBlocked()
	path := zpath.Join(p.Path, predecessor.Name)
	deadline := p.Known.Add(p.ZK.Timeout().Slack() + 4*p.Known.Sub(p.sent))
	if predecessor.IsTentative() { // its time counts from its own creation
		states, err := p.ZK.Conn.Glance(ctx, path, p.Node())
		if err != nil || !states[0].Exists {
			return err == nil
		}
		created := order.Decode(states[0].Data).GetCreationTime(states[0].Created)
		deadline = deadline.Add(-max(0, states[1].Created.Sub(created)))
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	fired, err := p.ZK.Conn.WatchNode(ctx, path)
	if err != nil {
		return errors.Is(err, zkconn.ErrNoNode)
	}
	return p.ZK.Await(ctx, fired) == nil
}

// RecordHolder records the name of a child of p.Path that held at the last listing.
func (p *Place) RecordHolder(name string) { p.holderName.Store(&name) }

// RecordHolder records the path of a znode whose owner is to be named if the call ends with errs.ErrBusy.
func (a *Attempt) RecordHolder(path string) { a.holderPath.Store(&path) }

// copyHolder sets a.holderPath from the holder that n.place has recorded, if any.
func (a *Attempt) copyHolder(n *node) {
	n.engine.mu.Lock()
	defer n.engine.mu.Unlock()
	if n.place != nil && n.place.holderName.Load() != nil {
		a.RecordHolder(zpath.Join(n.Path, *n.place.holderName.Load()))
	}
}

// addHolderID adds the id of the recorded holder to busyErr, if that znode can still be read. The
// read overlaps the delete of the call's own znode.
func (a *Attempt) addHolderID(ctx context.Context, busyErr error) error {
	path := a.holderPath.Load()
	if path == nil {
		return busyErr
	}
	timeout := a.ZK.Timeout().Grace()
	if ctx.Err() != nil { // the maximum wait is over
		ctx, timeout = context.WithoutCancel(ctx), supervisor.Lingering
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	states, err := a.ZK.Conn.Glance(ctx, *path)
	if err != nil {
		return busyErr
	}
	owner := order.Decode(states[0].Data)
	// The data of another library's lock znode is its id. That of a registered znode is not.
	if c, _ := order.Parse(*path); owner.ID == "" || !owner.Ours && c.Marker == "" {
		return busyErr
	}
	return fmt.Errorf("%w, held by %.120q", busyErr, owner.ID)
}

// newLocalBusyError refuses a try without a request, because of another call of this session.
func (e *Engine) newLocalBusyError(req *Request) error {
	return fmt.Errorf("%w, with another call of this session (%.120q) ahead", req.busy(), e.owner.ID)
}

func (req *Request) busy() error { return fmt.Errorf("%w: %q", errs.ErrBusy, req.Path) }
