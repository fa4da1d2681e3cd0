// Package sweeper deletes the containers that a session created, once no client has used them for a minute.
//
// The server's container reaper deletes at most 10,000 containers a minute, which one busy service can
// exceed. Deleting a container together with its last child is unsafe: see zkconn.Op.Relink.
package sweeper

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
)

const (
	// IdleTimeout is how long no child of a container must have been created or deleted.
	IdleTimeout = time.Minute
	// MaxTrackedBytes bounds a Sweeper's memory. Containers beyond it are left to the server's reaper.
	MaxTrackedBytes = 32 << 20

	sweepInterval = 10 * time.Second
	entryOverhead = 96 // bytes per container, in addition to its path
	maxBatchSize  = 256
)

// Sweeper tracks the containers of one session, across its ZooKeeper sessions.
type Sweeper struct {
	supervisor *supervisor.Supervisor

	mu           sync.Mutex
	containers   []*container // in order of creation, so parents precede their children
	trackedBytes int          // positive exactly while a sweep is scheduled or running
}

// container is a tracked container. Only the running sweep changes it.
type container struct {
	path      string
	czxid     int64
	pzxid     int64 // at the last check; 0 before the first
	nextCheck time.Time
	isDone    bool // deleted, replaced, or not deletable by this session
}

// New returns the Sweeper of a session.
func New(s *supervisor.Supervisor) *Sweeper { return &Sweeper{supervisor: s} }

// TrackContainers records the containers among ops, which were committed in transaction zxid.
func (s *Sweeper) TrackContainers(ops []zkconn.Op, zxid int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, op := range ops {
		size := entryOverhead + len(op.Path)
		if op.Type != zkconn.CreateContainer || s.trackedBytes+size > MaxTrackedBytes {
			continue
		}
		if s.trackedBytes == 0 {
			time.AfterFunc(sweepInterval, s.sweepContainers)
		}
		s.containers = append(s.containers, &container{path: op.Path, czxid: zxid})
		s.trackedBytes += size
	}
}

// sweepContainers checks the containers that are due, and schedules the next sweep.
func (s *Sweeper) sweepContainers() {
	ctx, now := s.supervisor.Context(), time.Now()
	s.mu.Lock()
	due := slices.DeleteFunc(slices.Clone(s.containers), func(c *container) bool { return c.nextCheck.After(now) })
	s.mu.Unlock()
	slices.Reverse(due)
	// After an error the remaining containers are still due at the next sweep.
	_, _ = supervisor.Attempt(ctx, s.supervisor, func(zk *supervisor.ZKSession) (none struct{}, err error) {
		for len(due) > 0 && err == nil {
			size := getBatchSize(zk.Conn, due)
			err = deleteIdleContainers(ctx, zk, due[:size], now)
			due = due[size:]
		}
		return none, err
	})

	s.mu.Lock()
	defer s.mu.Unlock()
	s.containers = slices.DeleteFunc(s.containers, func(c *container) bool {
		if c.isDone {
			s.trackedBytes -= entryOverhead + len(c.path)
		}
		return c.isDone
	})
	if s.trackedBytes == 0 {
		s.containers = nil
	} else if ctx.Err() == nil {
		time.AfterFunc(sweepInterval, s.sweepContainers)
	}
}

// getBatchSize returns how many of containers can be deleted in one request: at least one.
func getBatchSize(conn *zkconn.Conn, containers []*container) (size int) {
	for capacity := conn.Room(); size < min(len(containers), maxBatchSize); size++ {
		capacity -= conn.Size([]zkconn.Op{containers[size].getDeleteOp()})
		if capacity < 0 {
			break
		}
	}
	return max(1, size)
}

// getDeleteOp requires version 0, which a container keeps for life.
func (c *container) getDeleteOp() zkconn.Op {
	return zkconn.Op{Type: zkconn.DeleteVersion, Path: c.path, Version: 0}
}

// deleteIdleContainers reads containers, in which children precede their parents, and deletes the idle ones.
// The delete cannot check the czxid, so it is sent only on the connection that read it.
func deleteIdleContainers(ctx context.Context, zk *supervisor.ZKSession, containers []*container, now time.Time) error {
	link, err := zk.Conn.Connected(ctx)
	if err != nil {
		return err
	}
	idle, err := findIdleContainers(ctx, zk.Conn, containers, now)
	if err != nil {
		return err
	}
	for len(idle) > 0 {
		ops := make([]zkconn.Op, len(idle))
		for i, c := range idle {
			ops[i] = c.getDeleteOp()
		}
		result, err := zk.CommitOnLink(ctx, link, ops...)
		if err == nil {
			break
		} else if result.Failed < 0 || errors.Is(err, zkconn.ErrInterrupted) {
			return err
		}
		idle[result.Failed].isDone = !errors.Is(err, zkconn.ErrNotEmpty)
		idle = slices.Delete(idle, result.Failed, result.Failed+1)
	}
	for _, c := range idle {
		c.isDone = true
	}
	return nil
}

// findIdleContainers returns those whose pzxid is unchanged since the last check, and whose only children are idle too.
func findIdleContainers(ctx context.Context, conn *zkconn.Conn, containers []*container, now time.Time) (idle []*container, _ error) {
	paths := make([]string, len(containers))
	for i, c := range containers {
		paths[i] = c.path
	}
	if err := conn.Sync(ctx); err != nil {
		return nil, err
	}
	states, err := conn.Glance(ctx, paths...)
	if err != nil {
		return nil, err
	}
	idleChildCounts := map[string]int{}
	for i, c := range containers {
		c.isDone = states[i].Czxid != c.czxid
		if !c.isDone && states[i].Pzxid == c.pzxid && states[i].Children == idleChildCounts[c.path] {
			idle = append(idle, c)
			idleChildCounts[zpath.Parent(c.path)]++
		}
		c.pzxid, c.nextCheck = states[i].Pzxid, now.Add(IdleTimeout)
	}
	return idle, nil
}
