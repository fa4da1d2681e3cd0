package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/batch"
	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/lease"
	"github.com/zkrecipes/zkrecipes/internal/notify"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
)

// ZKSession is one ZooKeeper session. Nodes, watches and the lease all end with it.
type ZKSession struct {
	// Conn is for reads and watches. Writes go through Commit.
	Conn *zkconn.Conn

	config  Config
	ctx     context.Context
	end     context.CancelCauseFunc
	batcher *batch.Batcher
	jobs    chan func() // for idle workers
	// startAnchoring closes anchored when the session's ACL is anchored, or cannot be.
	startAnchoring func()
	anchored       chan struct{}

	mu        sync.Mutex
	lease     lease.Lease
	wrote     time.Time // when a write was last answered
	starved   bool      // the link is too slow for the lease to keep up
	tenure    *Tenure
	renewed   notify.Condition // when the lease next grows
	nodeBytes int              // reserved for the session's ephemeral nodes
	drained   notify.Condition // when that next falls to 0
}

func (s *Supervisor) newZKSession() *ZKSession {
	zk := &ZKSession{Conn: zkconn.Dial(s.config.Config), config: s.config, jobs: make(chan func()), anchored: make(chan struct{})}
	zk.ctx, zk.end = context.WithCancelCause(s.ctx)
	zk.startAnchoring = sync.OnceFunc(func() { go s.anchorACL(zk) })
	context.AfterFunc(zk.Conn.Context(), func() { zk.end(zk.Conn.Err()) })
	zk.batcher = batch.New(writer{zk.Conn, zk})
	return zk
}

// Context ends with the session, or at the start of Close.
func (zk *ZKSession) Context() context.Context { return zk.ctx }

// Timeout is the negotiated session timeout.
func (zk *ZKSession) Timeout() lease.Timeout {
	zk.mu.Lock()
	defer zk.mu.Unlock()
	return zk.lease.Timeout()
}

// Commit applies w, in one transaction with whatever else is ready. If ctx ends before w is
// sent, it never is. After zkconn.ErrInterrupted the write is either applied or never
// will be, and a read shows which.
func (zk *ZKSession) Commit(ctx context.Context, w batch.Write) (zkconn.Result, error) {
	if slices.ContainsFunc(w.Ops, zkconn.Op.IsCreate) {
		if err := zk.waitForAnchor(ctx); err != nil {
			return zkconn.Result{Failed: -1}, err
		}
	}
	return zk.batcher.Commit(ctx, w)
}

// CommitOnLink is Commit for ops that depend on what was read on link. It returns zkconn.ErrInterrupted
// without sending them if link has closed. If link closes during the send, Result.Link may be a later one.
func (zk *ZKSession) CommitOnLink(ctx context.Context, link *zkconn.Link, ops ...zkconn.Op) (zkconn.Result, error) {
	return zk.Commit(ctx, batch.Write{Ops: ops, Sender: linkSender{link}})
}

// linkSender is the batch.Sender of CommitOnLink.
type linkSender struct{ link *zkconn.Link }

func (linkSender) Deadline() time.Time { return time.Time{} }

func (s linkSender) Sending() error {
	if s.link.Err() != nil {
		return zkconn.ErrInterrupted
	}
	return nil
}

// Party starts a party of the session's writes.
func (zk *ZKSession) Party() *batch.Party { return zk.batcher.Party() }

// Seat adds a seat to p, if that is one of the session's.
func (zk *ZKSession) Seat(p *batch.Party) *batch.Seat { return zk.batcher.Seat(p) }

// Repeat commits ops that are safe to send twice, until there is an answer or ctx ends.
func (zk *ZKSession) Repeat(ctx context.Context, ops ...zkconn.Op) error {
	for {
		if _, err := zk.Commit(ctx, batch.Write{Ops: ops}); !errors.Is(err, zkconn.ErrInterrupted) {
			return err
		}
	}
}

// writer is a ZooKeeper session as a batch.Session.
type writer struct {
	*zkconn.Conn
	zk *ZKSession
}

func (w writer) Ready(writes int) {
	w.zk.config.Metrics.Batched(writes)
	_, _ = w.Connected(w.Context()) // Send reports the session's end
}

// Send lets every write complete a proof of the lease.
func (w writer) Send(ops []zkconn.Op, list []string) (zkconn.Result, error) {
	zk := w.zk
	proof := zk.pendingProof()
	result, err := zk.Conn.Write(ops, list...)
	if err == nil {
		zk.committed(proof, result.Link)
	}
	if errors.Is(err, zkconn.ErrInterrupted) {
		err = cmp.Or(zk.Conn.Confirm(zk.Conn.Context()), err)
	}
	return result, err
}

// closeOverhead is what a session's closing transaction needs beside its paths.
const closeOverhead = 1024

// Reserve makes room for an ephemeral node whose path has this length, until
// Release. The server deletes a session's nodes in one transaction that lists
// their paths, and one that outgrows its buffer breaks the whole ensemble.
func (zk *ZKSession) Reserve(pathLength int) error {
	zk.mu.Lock()
	defer zk.mu.Unlock()
	if zk.nodeBytes+zk.cost(pathLength) > zk.config.ServerBuffer-closeOverhead {
		return fmt.Errorf("%w: the paths of this session's nodes would not fit the server's buffer of %d bytes; "+
			"use more sessions, or raise jute.maxbuffer and session.WithServerBuffer", errs.ErrLimit, zk.config.ServerBuffer)
	}
	zk.nodeBytes += zk.cost(pathLength)
	return nil
}

// HasRoomToSpare reports whether the session's nodes take less than a quarter of what Reserve allows.
func (zk *ZKSession) HasRoomToSpare() bool {
	zk.mu.Lock()
	defer zk.mu.Unlock()
	return zk.nodeBytes < zk.config.ServerBuffer/4
}

// Release undoes Reserve.
func (zk *ZKSession) Release(pathLength int) {
	zk.mu.Lock()
	defer zk.mu.Unlock()
	zk.nodeBytes -= zk.cost(pathLength)
	if zk.nodeBytes == 0 {
		zk.drained.Broadcast()
	}
}

func (zk *ZKSession) cost(pathLength int) int { return 4 + len(zk.config.Chroot) + pathLength }

// Lingering is how long a call whose context has ended waits for its clean-up.
// That is enough on a working connection, and too short to notice on a dead one.
const Lingering = 40 * time.Millisecond

// close ends the session. On Close, holders first get their grace to unlock.
func (zk *ZKSession) close() {
	cause := context.Cause(zk.ctx)
	zk.mu.Lock()
	grace, hasNodes, drained := zk.lease.Timeout().Grace(), zk.nodeBytes > 0, zk.drained.Listen()
	if zk.lease.Until().IsZero() {
		grace = Lingering // it never worked, so it has nothing to free, and Open may be waiting
	}
	zk.mu.Unlock()
	if hasNodes && errors.Is(cause, errs.ErrClosed) {
		select {
		case <-drained:
		case <-time.After(grace):
		}
	}
	zk.Conn.Close(cause, grace)
}
