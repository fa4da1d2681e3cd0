// Package session keeps a program connected to ZooKeeper.
//
// Open one [Session] and share it among all recipes. It reconnects, replaces an
// expired ZooKeeper session, and keeps the lease by which a holder is told before
// it can lose its lock. In these pages T is the negotiated session timeout.
package session

import (
	"context"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
)

// Session is a supervised connection to an ensemble. It is safe for concurrent use.
type Session queue.Engine

func (s *Session) supervisor() *supervisor.Supervisor { return (*queue.Engine)(s).Supervisor() }

// Open connects to the ensemble named by connect, such as "zk1:2181,zk2:2181/chroot".
// The port defaults to 2181. A chroot that does not exist is created when needed, and stays.
//
// Open returns once connected. It fails with recipes.ErrUnavailable if no server
// answers within the session timeout or before ctx ends, with
// recipes.ErrPermission if TLS or authentication is refused, and with
// errors.ErrUnsupported on a server older than ZooKeeper 3.6. ctx has no effect after Open returns.
// To start while ZooKeeper is down, use [WithBackgroundConnect].
func Open(ctx context.Context, connect string, options ...Option) (*Session, error) {
	c, err := configure(connect, options)
	if err != nil {
		return nil, err
	}
	engine, err := queue.Open(ctx, *c)
	return (*Session)(engine), err
}

// Close ends every hold and wait with recipes.ErrClosed, gives holders T/10 to
// unlock, and closes the ZooKeeper session, which frees its locks. If no server can
// be reached, they are freed when it expires. It first waits up to T/10 for the cleanup of
// a double barrier's failed Leave. Close always returns nil, and may be called again.
func (s *Session) Close() error {
	s.supervisor().Close()
	return nil
}

// Timeout returns T, the session timeout that the servers granted. Before the first
// connection it is the one asked for.
func (s *Session) Timeout() time.Duration { return time.Duration(s.supervisor().Timeout()) }

// Health is a check for readiness probes. It does no I/O, and returns nil while the
// session is connected to a server that answers fast enough to keep a lease. Otherwise it
// returns recipes.ErrUnavailable or recipes.ErrClosed, about T/3 after a silent fault. A session
// with no nodes sends no writes, so it trusts a cut-off leader until that steps down.
//
// While the servers refuse the session, the error also matches recipes.ErrPermission or errors.ErrUnsupported.
func (s *Session) Health() error { return s.supervisor().Health() }
