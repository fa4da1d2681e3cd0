package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/batch"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
)

// fate is what became of a write whose reply was lost.
type fate int

const (
	unknown fate = iota
	notApplied
	// asIfApplied means that the node's next change was the one that we asked for. It may be another's.
	asIfApplied
)

// fateOf compares a node before and after the op on it got zkconn.ErrInterrupted.
func fateOf(op zkconn.Op, before, after State) fate {
	same := before.Exists && after.Exists && before.Czxid == after.Czxid
	switch {
	case op.Type == zkconn.Delete && same:
		return notApplied
	case op.Type == zkconn.Delete && before.Exists:
		return asIfApplied
	// A node that is missing, or is another by now, may have had our data in between.
	case op.Type == zkconn.Delete || !after.Exists || before.Czxid != 0 && !same || after.Version > before.nextVersion():
		return unknown
	case after.Version == before.nextVersion() && string(after.Data) == string(op.Data):
		return asIfApplied
	case same:
		return notApplied
	}
	return unknown
}

// inquire reads the node again for fateOf.
func inquire(conn *zkconn.Conn, op zkconn.Op, before State) fate {
	after, err := Read(conn.Context(), conn, op.Path)
	if err != nil {
		return unknown
	}
	return fateOf(op, before, after)
}

var (
	errLostReply = fmt.Errorf("%w: %s", ErrOutcomeUnknown, zkconn.ErrInterrupted.Error())
	errWithdrawn = errors.New("a caller left before its write was sent")
)

// claim settles the race between sending a caller's write and that caller's giving up.
type claim struct{ state atomic.Int32 }

const (
	unsent = iota
	sent
	givenUp
)

// take reports whether the write may be sent.
func (c *claim) take() bool { return c.state.CompareAndSwap(unsent, sent) || c.state.Load() == sent }

// giveBack is for a write that is known not to have been applied.
func (c *claim) giveBack() { c.state.CompareAndSwap(sent, unsent) }

// giveUp keeps the write from being sent from now on, and adds to err if it may have been applied.
func (c *claim) giveUp(err error) error {
	before := c.state.Swap(givenUp)
	if before == sent && !errors.Is(err, ErrOutcomeUnknown) {
		return fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
	}
	return err
}

// write is one try at a transaction, for the callers with these claims.
type write struct {
	zk     *supervisor.ZKSession
	claims []*claim
	sent   bool
}

// send commits ops. If they may have been applied when the session ended, the error is
// ErrOutcomeUnknown. That matches no outage, so nobody sends them again.
func (w *write) send(ctx context.Context, ops []zkconn.Op) (zkconn.Result, error) {
	result, err := w.zk.Commit(ctx, batch.Write{Ops: ops, Sender: w})
	ended := w.zk.Conn.Err()
	if w.sent && (ended != nil && errors.Is(err, ended) || errors.Is(err, zkconn.ErrUnmatched)) {
		return result, fmt.Errorf("%w: %s", ErrOutcomeUnknown, err.Error())
	}
	if err != nil && !errors.Is(err, zkconn.ErrInterrupted) {
		w.failed()
	}
	return result, err
}

// failed is for a write that is known not to have been applied.
func (w *write) failed() {
	for _, c := range w.claims {
		c.giveBack()
	}
}

// Deadline implements batch.Sender.
func (*write) Deadline() time.Time { return time.Time{} }

// Sending implements batch.Sender. A write comes here again only after a rollback.
func (w *write) Sending() error {
	w.sent = false
	if err := w.zk.Conn.Err(); err != nil {
		return err
	}
	for _, c := range w.claims {
		taken := c.take()
		if !taken {
			return errWithdrawn
		}
	}
	w.sent = true
	return nil
}
