package barrier

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/zkrecipes/zkrecipes/internal/batch"
	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
)

// round is one member's view of a round of a double barrier, and the rule that lets it in.
//
// The members inside are those that were there when "ready" was last written. The first to count
// enough members creates it, and a latecomer sets its data, provided that someone is still inside.
// So a round with nobody inside is over for good, and its "ready" lets nobody in. The next round
// replaces that znode, so the czxid of "ready" identifies a round.
type round struct {
	supervisor *supervisor.Supervisor
	path       string
	size       int
	ready      atomic.Pointer[zkconn.Stat] // as last seen, from when the member is inside
	over       atomic.Int64                // the Mzxid of a "ready" whose round is known to be over
}

func (r *round) readyPath() string { return r.path + "/" + order.BarrierReady }

// Admit watches the children, where Curator watches for "ready" to appear: they also show who gives up.
func (r *round) Admit(ctx context.Context, p *queue.Place, try bool) (<-chan struct{}, error) {
	for conn := p.ZK.Conn; ; {
		children, changed, err := conn.WatchChildren(ctx, r.path)
		if err != nil {
			return nil, p.MapNoNodeError(err)
		} else if !listed(children, p.Name) {
			return nil, p.NewDeletedError()
		}
		var ready zkconn.Stat
		var insider string
		watches := []<-chan struct{}{changed}
		if listed(children, order.BarrierReady) {
			var exists bool
			ready, exists, err = conn.Stat(ctx, r.readyPath())
			if err != nil {
				return nil, err
			} else if !exists {
				continue
			} else if order.IsInside(p.Czxid, ready.Mzxid) {
				r.ready.Store(&ready)
				return nil, nil
			}
			known := r.over.Load() == ready.Mzxid
			insider, err = r.findInsider(ctx, conn, children, ready)
			if err != nil {
				return nil, err
			}
			// Setting the data of "ready" changes no child, so it takes a watch of its own.
			rewritten, err := conn.WatchNode(ctx, r.readyPath())
			if errors.Is(err, zkconn.ErrNoNode) || err == nil && insider == "" && !known {
				continue // it may have been written before the watch was set
			} else if err != nil {
				return nil, err
			}
			watches = append(watches, rewritten)
		}
		switch {
		case insider != "":
			_, err = writeOnce(p.ZK, zkconn.Op{Type: zkconn.Set, Path: r.readyPath(), Version: ready.Version},
				zkconn.Op{Type: zkconn.Check, Path: r.path + "/" + insider, Version: zkconn.AnyVersion})
		case len(children) >= r.size && count(children) >= r.size:
			err = r.openRound(ctx, p.ZK, ready)
		case try:
			return nil, fmt.Errorf("%w: %d of %d members have entered %q", errs.ErrBusy, count(children), r.size, r.path)
		default:
			return supervisor.Either(ctx, watches...), nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func (*round) HoldsUp(context.Context, *queue.Place, []string) (bool, error) { return false, nil }

// buildReadyDelete returns ops that delete exactly the "ready" that was read, after its parent.
//
// A version cannot tell it from the "ready" of a later round. So the ops first create a sequential sibling
// and delete it by its predicted name, which fails if any child has been created since parent was read.
// The check can pass wrongly if the path itself was deleted and recreated, which restarts its counter.
func (r *round) buildReadyDelete(parent, ready zkconn.Stat) []zkconn.Op {
	guard := r.path + "/guard-"
	return []zkconn.Op{
		{Type: zkconn.CreateSequential, Path: guard},
		{Type: zkconn.Delete, Path: order.Name(guard, parent.NextSequence)},
		{Type: zkconn.DeleteVersion, Path: r.readyPath(), Version: ready.Version},
	}
}

// openRound creates "ready", and in the same write deletes that of the finished round, if there is one.
// The caller reads again afterwards, whether or not the write was applied.
func (r *round) openRound(ctx context.Context, zk *supervisor.ZKSession, finished zkconn.Stat) error {
	var ops []zkconn.Op
	if finished.Czxid != 0 {
		parent, _, err := zk.Conn.Stat(ctx, r.path)
		if err != nil {
			return err
		}
		ready, _, err := zk.Conn.Stat(ctx, r.readyPath())
		if err != nil || ready.Mzxid != finished.Mzxid {
			return err
		}
		ops = r.buildReadyDelete(parent, ready)
	}
	_, err := writeOnce(zk, append(ops, zkconn.Op{Type: zkconn.CreatePersistent, Path: r.readyPath(), Relink: true})...)
	return err
}

// Tidy lets the last member that goes take "ready" along, however it goes.
func (r *round) Tidy(p *queue.Place) {
	_, err := r.finish(p.ZK.Conn.Context(), p.ZK) // Leave meets any error again
	if errs.Outage(err) {
		r.startCleanup(p.Node())
	}
}

// startCleanup is Tidy on whichever ZooKeeper session is live once the znode memberPath is gone.
func (r *round) startCleanup(memberPath string) {
	r.supervisor.StartCleanup(func(ctx context.Context, zk *supervisor.ZKSession) error {
		if err := zk.Conn.Sync(ctx); err != nil { // our server may still list members that have gone
			return err
		}
		if err := waitUntilDeleted(ctx, zk, memberPath); err != nil {
			return err
		}
		_, err := r.finish(ctx, zk)
		return err
	})
}

func waitUntilDeleted(ctx context.Context, zk *supervisor.ZKSession, path string) (err error) {
	for err == nil {
		var changed <-chan struct{}
		changed, err = zk.Conn.WatchNode(ctx, path)
		if err == nil {
			err = zk.Await(ctx, changed)
		}
	}
	if errors.Is(err, zkconn.ErrNoNode) {
		return nil
	}
	return err
}

// finish returns a member that is still inside, if there is one, and otherwise deletes "ready".
func (r *round) finish(ctx context.Context, zk *supervisor.ZKSession) (insider string, _ error) {
	for own := r.ready.Load(); ; {
		children, parent, err := zk.Conn.ListWithStat(ctx, r.path)
		if errors.Is(err, zkconn.ErrNoNode) {
			return "", nil
		}
		if err == nil && own != nil {
			insider, err = r.findInsider(ctx, zk.Conn, children, *own)
		}
		if insider != "" || err != nil || !slices.Contains(children, order.BarrierReady) {
			return insider, err
		}
		ready, exists, err := zk.Conn.Stat(ctx, r.readyPath())
		switch {
		case !exists || own != nil && own.Czxid != ready.Czxid: // the round is over, and the next is not ours
			return "", err
		case own == nil || own.Mzxid != ready.Mzxid: // a latecomer has joined
			own = &ready
			continue
		}
		// Curator's latecomers pass any "ready", and leave no trace on it.
		insider, err = r.findMember(ctx, zk.Conn, children, func(name string) bool { return !order.IsOurMember(name) }, anyStat)
		if insider != "" || err != nil {
			return insider, err
		}
		deleted, err := writeOnce(zk, r.buildReadyDelete(parent, ready)...)
		if deleted || err != nil {
			return "", err
		}
	}
}

func (r *round) findInsider(ctx context.Context, conn *zkconn.Conn, children []string, ready zkconn.Stat) (string, error) {
	if r.over.Load() == ready.Mzxid {
		return "", nil
	}
	insider, err := r.findMember(ctx, conn, children, anyName, func(s zkconn.Stat) bool { return order.IsInside(s.Czxid, ready.Mzxid) })
	if insider == "" && err == nil {
		r.over.Store(ready.Mzxid)
	}
	return insider, err
}

func anyName(string) bool      { return true }
func anyStat(zkconn.Stat) bool { return true }

// findMember returns the first member that passes both tests, or nothing.
func (r *round) findMember(ctx context.Context, conn *zkconn.Conn, children []string, named func(string) bool, is func(zkconn.Stat) bool) (string, error) {
	left := slices.DeleteFunc(slices.Clone(children), func(name string) bool { return !order.IsMember(name) || !named(name) })
	for len(left) > 0 {
		stat, exists, err := conn.Stat(ctx, r.path+"/"+left[0])
		if err != nil {
			return "", err
		} else if stat.Session != 0 && is(stat) {
			return left[0], nil
		}
		left = left[1:]
		if exists || len(left) < 2 {
			continue
		}
		// Members leave in crowds, and one listing finds all who have.
		now, err := conn.Children(ctx, r.path)
		if err != nil && !errors.Is(err, zkconn.ErrNoNode) {
			return "", err
		}
		now = slices.Sorted(slices.Values(now))
		left = slices.DeleteFunc(left, func(name string) bool { return !listed(now, name) })
	}
	return "", nil
}

func listed(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

func count(children []string) (members int) {
	for _, name := range children {
		if order.IsMember(name) {
			members++
		}
	}
	return members
}

var flights singleflight.Group

// writeOnce sends a write that all of a session's members think of at the same moment just once:
// each copy would fail, and roll back a batch. Unless it is applied, the caller looks again.
func writeOnce(zk *supervisor.ZKSession, ops ...zkconn.Op) (applied bool, _ error) {
	_, err, _ := flights.Do(fmt.Sprintf("%p %v", zk, ops), func() (any, error) {
		return zk.Commit(zk.Conn.Context(), batch.Write{Ops: ops})
	})
	if zkconn.OutOfDate(err) {
		return false, nil
	}
	return err == nil, err
}
