package zktest

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/zkrecipes/zkrecipes/zktest/internal/jdwp"
	"github.com/zkrecipes/zkrecipes/zktest/internal/protocol"
)

// transactionsPerPoll is how many empty transactions RunDuringSnapshot commits between two checks of its breakpoint.
const transactionsPerPoll = 100

// WithSnapshotControl enables [Server.RunDuringSnapshot] and [Server.RunDuringSnapshotSync]. Servers
// run with Java's debug agent, which accepts unauthenticated connections from this machine and its
// containers. They write a snapshot every 500 to 1,000 transactions, unless WithConfig sets "snapCount".
func WithSnapshotControl() Option { return func(s *settings) { s.snapshotControl = true } }

// RunDuringSnapshot makes the server start a snapshot, runs action, and returns when the snapshot is
// on disk. The snapshot thread is suspended during action, after it has written the ACL table and
// before the first znode. So the snapshot contains the writes of action, and a restart replays them
// on top of it, unless a later snapshot has replaced it.
func (s *Server) RunDuringSnapshot(action func()) error {
	ctx, e := context.Background(), s.ensemble
	breakpoint, err := s.setSnapshotBreakpoint(ctx)
	if err != nil {
		return err
	}
	defer breakpoint.Close()
	if err := e.await(ctx, s.String()+" to start a snapshot", func(ctx context.Context) error {
		if breakpoint.IsTriggered() {
			return nil
		}
		return errors.Join(errNoSnapshot, s.converse(ctx, func(conn net.Conn) error {
			return protocol.LogTransactions(conn, e.settings.passkey(), transactionsPerPoll)
		}))
	}); err != nil {
		return err
	}
	const snapshotCount = "cnt_snapshottime"
	before, err := s.monitor(ctx)
	if err != nil {
		return err
	}
	action()
	breakpoint.Close()
	return e.await(ctx, s.String()+" to finish a snapshot", func(ctx context.Context) error {
		after, err := s.monitor(ctx)
		if err == nil && after.number(snapshotCount) <= before.number(snapshotCount) {
			return errNoSnapshot
		}
		return err
	})
}

// RunDuringSnapshotSync restarts a follower with no data, so that the leader sends it a snapshot, and
// runs action while the leader is suspended at the same point as in [Server.RunDuringSnapshot].
// It returns when the follower serves. The action must take less than initLimit, 10 s by default.
func (s *Server) RunDuringSnapshotSync(action func()) error {
	ctx, e := context.Background(), s.ensemble
	leader, err := e.Leader()
	if err != nil {
		return err
	}
	if leader == s {
		return fmt.Errorf("%v is the leader, expected a follower", s)
	}
	if err := errors.Join(s.Stop(), s.process.Format()); err != nil {
		return err
	}
	// By its first snapshot, the leader has logged too many transactions to send them one by one.
	if err := leader.RunDuringSnapshot(func() {}); err != nil {
		return err
	}
	breakpoint, err := leader.setSnapshotBreakpoint(ctx)
	if err != nil {
		return err
	}
	defer breakpoint.Close()
	if err := s.spawn(); err != nil {
		return err
	}
	if err := e.await(ctx, leader.String()+" to send a snapshot", func(context.Context) error {
		if breakpoint.IsTriggered() {
			return nil
		}
		return errNoSnapshot
	}); err != nil {
		return err
	}
	action()
	breakpoint.Close()
	return e.AwaitQuorum(ctx)
}

var errNoSnapshot = errors.New("no snapshot progress")

// setSnapshotBreakpoint retries, because the debug agent stops listening while it resets after a previous client.
func (s *Server) setSnapshotBreakpoint(ctx context.Context) (breakpoint *jdwp.Breakpoint, err error) {
	if !s.ensemble.settings.snapshotControl {
		return nil, errors.New("zktest: acting during a snapshot requires WithSnapshotControl")
	}
	err = s.ensemble.await(ctx, "the debug agent of "+s.String(), func(ctx context.Context) (err error) {
		breakpoint, err = jdwp.SetBreakpoint(ctx, s.host.Debug.Addr, "org.apache.zookeeper.server.DataTree", "serializeNodes")
		return err
	})
	return breakpoint, err
}
