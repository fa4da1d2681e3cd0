// Package barrier makes processes wait for a signal, or for each other. Its layouts
// are those of Curator's DistributedBarrier and DistributedDoubleBarrier.
package barrier

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/zkrecipes/zkrecipes/internal/batch"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

// Barrier holds callers back while it is set. It stays set when the session that set
// it ends. A path that exists only because others are under it is a barrier that is down.
// It is safe for concurrent use.
type Barrier struct {
	engine *queue.Engine
	path   string
	err    error
}

// New returns the barrier at path. It does no I/O, and leaves a bad path for the first
// call to report.
func New(s *session.Session, path string) *Barrier {
	b := &Barrier{engine: (*queue.Engine)(s)}
	b.path, b.err = zpath.Clean(path)
	return b
}

// Set raises the barrier, if it is not up. If ctx ends first, that may still happen.
// It returns [recipes.ErrInvalidPath] if other paths are under this one, or it is the container of a lock.
//
// It returns [recipes.ErrOutcomeUnknown] if the session expired with the write in flight and the
// barrier is down: another client may have removed it since.
func (b *Barrier) Set(ctx context.Context) error {
	if b.err != nil {
		return b.err
	}
	return b.engine.Supervisor().Run(ctx, (&setCall{Barrier: b}).setBarrier)
}

// Remove lowers the barrier, if it is up, and so releases all who wait. If ctx ends
// first, that may still happen. It returns [recipes.ErrInvalidPath] while other paths are under this one.
func (b *Barrier) Remove(ctx context.Context) error {
	if b.err != nil {
		return b.err
	}
	var first sighting
	return b.engine.Supervisor().Run(ctx, func(ctx context.Context, zk *supervisor.ZKSession) error {
		for {
			found, err := stateOf(zk.Conn.GetSynced(ctx, b.path))
			if err != nil || !first.stillUp(found) {
				return err
			}
			_, err = zk.Commit(ctx, batch.Write{Ops: []zkconn.Op{{Type: zkconn.Delete, Path: b.path}}})
			switch {
			case errors.Is(err, zkconn.ErrNotEmpty):
				return b.hasChildren()
			case !zkconn.OutOfDate(err):
				return err
			}
		}
	})
}

// Wait returns when the barrier is down, or has been since the call, or ctx ends.
func (b *Barrier) Wait(ctx context.Context) error {
	if b.err != nil {
		return b.err
	}
	var first sighting
	return b.engine.Supervisor().Block(ctx, func(ctx context.Context, zk *supervisor.ZKSession) error {
		// A write, since a read could come from a server that has not heard of the last Set.
		err := zk.Conn.Confirm(ctx)
		for down := false; err == nil && !down; {
			down, err = b.awaitChange(ctx, zk, &first)
		}
		return err
	})
}

func (b *Barrier) awaitChange(ctx context.Context, zk *supervisor.ZKSession, first *sighting) (down bool, _ error) {
	changed, deleted, err := zk.Conn.WatchDeletion(ctx, b.path)
	if errors.Is(err, zkconn.ErrNoNode) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	found, err := b.look(ctx, zk)
	if err != nil || !first.stillUp(found) {
		return true, err
	}
	err = zk.Await(ctx, changed)
	return deleted(), err
}

// state is the node at the barrier's path. It is zero if there is none.
type state struct {
	zkconn.Stat
	up, isContainer bool
}

func (b *Barrier) look(ctx context.Context, zk *supervisor.ZKSession) (state, error) {
	return stateOf(zk.Conn.Get(ctx, b.path))
}

func stateOf(data []byte, stat zkconn.Stat, err error) (state, error) {
	if errors.Is(err, zkconn.ErrNoNode) {
		return state{}, nil
	}
	return state{stat, !order.IsMereParent(data, stat.Children), string(data) == order.ContainerMark}, err
}

func (b *Barrier) hasChildren() error {
	return fmt.Errorf("%w %q: other paths are under it, and a barrier needs one of its own", recipes.ErrInvalidPath, b.path)
}

// sighting is the barrier that a call found first. One that was set after that went is none of its business.
type sighting struct{ czxid atomic.Int64 }

func (s *sighting) stillUp(found state) bool {
	s.czxid.CompareAndSwap(0, found.Czxid)
	return found.up && s.czxid.Load() == found.Czxid
}
