package barrier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/google/uuid"

	"github.com/zkrecipes/zkrecipes/internal/batch"
	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
)

// setCall is one call of Barrier.Set, across ZooKeeper sessions.
type setCall struct {
	*Barrier

	mu sync.Mutex
	// isUnconfirmed is true from the send of a write until that write is known not to have been applied.
	isUnconfirmed bool
}

// setBarrier runs once for each ZooKeeper session.
func (c *setCall) setBarrier(ctx context.Context, zk *supervisor.ZKSession) error {
	c.mu.Lock()
	isUnconfirmed := c.isUnconfirmed
	c.mu.Unlock()
	if isUnconfirmed {
		return c.resolveAfterExpiry(ctx, zk)
	}
	var ancestors []zkconn.Op
	for {
		err := c.createBarrier(ctx, zk, ancestors)
		if !zkconn.OutOfDate(err) {
			return err
		}
		found, err := c.look(ctx, zk)
		switch {
		case err != nil || found.up:
			return err
		case found.isContainer:
			return errs.NewContainerError(c.path)
		case found.Children > 0:
			return c.hasChildren()
		}
		ancestors, err = zk.Conn.Ancestors(ctx, c.path, zkconn.CreateContainer)
		if err != nil {
			return err
		}
	}
}

// resolveAfterExpiry succeeds if the barrier is up. It never repeats the write, whose receipt ended with its session.
func (c *setCall) resolveAfterExpiry(ctx context.Context, zk *supervisor.ZKSession) error {
	found, err := stateOf(zk.Conn.GetSynced(ctx, c.path))
	if err != nil || found.up {
		return err
	}
	return fmt.Errorf("%w: the session expired while it set the barrier %q, which is down now", errs.ErrOutcomeUnknown, c.path)
}

// createBarrier creates ancestors and the barrier in one transaction. An ephemeral receipt shows whether
// a write whose reply was lost was applied, since the barrier may have been removed again.
func (c *setCall) createBarrier(ctx context.Context, zk *supervisor.ZKSession, ancestors []zkconn.Op) error {
	receipt, owner := c.path+"."+uuid.NewString()+".set", c.engine.Owner().Encode()
	ops := append(ancestors,
		zkconn.Op{Type: zkconn.CreatePersistent, Path: c.path, Data: owner, Relink: true},
		// At version 1, a delete that is meant for an idle container at this path fails.
		zkconn.Op{Type: zkconn.Set, Path: c.path, Data: owner},
		zkconn.Op{Type: zkconn.CreateEphemeral, Path: receipt})
	sessionCtx := zk.Conn.Context()
	result, err := zk.Commit(ctx, batch.Write{Ops: ops, Sender: setSender{batch.StartOf(ctx), c, zk}})
	if errors.Is(err, zkconn.ErrInterrupted) {
		stat, exists, statErr := zk.Conn.Stat(sessionCtx, receipt)
		if statErr != nil {
			return statErr
		} else if exists {
			result.Zxid, err = stat.Czxid, nil
		}
	}
	if err != nil {
		if zkconn.OutOfDate(err) {
			c.mu.Lock()
			c.isUnconfirmed = false
			c.mu.Unlock()
		}
		return err
	}
	c.engine.GetSweeper().TrackContainers(ancestors, result.Zxid)
	_ = zk.Repeat(sessionCtx, zkconn.Op{Type: zkconn.Delete, Path: receipt}) // at worst it ends with the session
	return nil
}

// setSender records that a write of a setCall is sent.
type setSender struct {
	batch.Sender
	call *setCall
	zk   *supervisor.ZKSession
}

func (s setSender) Sending() error {
	s.call.mu.Lock()
	defer s.call.mu.Unlock()
	err := cmp.Or(s.zk.Conn.Err(), context.Cause(s.zk.Context()))
	if err == nil {
		s.call.isUnconfirmed = true
	}
	return err
}
