package zkconn

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/sasl"
	"github.com/zkrecipes/zkrecipes/internal/wire"
)

var (
	errHungUp = errors.New("connection closed")
	errSilent = errors.New("the server stopped answering")
)

// Link is one TCP connection of a session. Its requests are the steps of a lease
// round: each fails unless it was answered on this very connection, and none waits
// for the session's other calls to be sent.
type Link struct {
	// Number rises with each connection of the session, and is never 0.
	Number int
	// Server is as the connect string names it.
	Server string
	// Dialed is by the Config's clock.
	Dialed time.Time
	// Timeout is the session timeout that the server granted.
	Timeout time.Duration

	conn      *Conn
	socket    *socket
	wire      net.Conn
	stream    net.Conn      // wire, or TLS over it
	exchange  sasl.Exchange // nil without SASL
	handshake time.Duration // from the dial to the welcome, and through SASL
	welcomed  atomic.Bool
	worked    atomic.Bool  // a probe was answered
	heard     atomic.Int64 // the link's age when bytes last came

	closing sync.Once
	closed  chan struct{}
	cause   error
}

// Close hangs up. The session goes on over a new link.
func (l *Link) Close() { l.fail(errHungUp) }

func (l *Link) fail(cause error) {
	l.closing.Do(func() {
		l.cause = cause
		close(l.closed)
		_ = l.wire.Close() // not stream: closing TLS waits to send a farewell
	})
}

// Closed is closed when the connection has ended.
func (l *Link) Closed() <-chan struct{} { return l.closed }

// Err says why the connection has ended, or is nil.
func (l *Link) Err() error {
	if l.isClosed() {
		return l.cause
	}
	return nil
}

func (l *Link) host() string {
	host, _, _ := net.SplitHostPort(l.Server)
	return host
}

func (l *Link) isClosed() bool { return isClosed(l.closed) }

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func (l *Link) age() time.Duration     { return l.conn.config.Clock.Now().Sub(l.Dialed) }
func (l *Link) silence() time.Duration { return l.age() - time.Duration(l.heard.Load()) }

// SyncTwice sends two syncs together, and waits for both answers.
func (l *Link) SyncTwice(ctx context.Context, patience time.Duration) error {
	defer l.demandAnswer(patience)()
	for _, answer := range []<-chan wire.Reply{l.socket.post(wire.Sync()), l.socket.post(wire.Sync())} {
		reply, err := l.await(ctx, answer)
		if err != nil {
			return err
		}
		if reply.Code != wire.OK {
			return l.conn.translate(errorOf(reply.Code), "sync")
		}
	}
	return nil
}

// Probe is Conn.Confirm on this link.
func (l *Link) Probe(ctx context.Context, patience time.Duration) error {
	defer l.demandAnswer(patience)()
	return l.probe(ctx)
}

func (l *Link) probe(ctx context.Context) error {
	reply, err := l.await(ctx, l.socket.post(wire.Probe()))
	if err != nil {
		return err
	}
	code, err := reply.ProbeCode()
	if err != nil {
		l.fail(err)
		return ErrInterrupted
	}
	// The ACL is checked after the session, and that failure is committed too.
	if code != wire.OK && code != wire.NoAuth {
		return l.conn.translate(errorOf(code), "/")
	}
	l.worked.Store(true)
	return nil
}

// demandAnswer hangs up if, before it is stopped, the server stays silent for patience, or talks
// for a whole session timeout. The client alone would bear silence for two thirds of that.
func (l *Link) demandAnswer(patience time.Duration) (stop func()) {
	stopped, asked := make(chan struct{}), time.Now()
	go func() {
		for left := patience; left > 0 && time.Since(asked) < l.Timeout; left = patience - l.silence() {
			select {
			case <-time.After(left):
			case <-stopped:
				return
			}
		}
		l.fail(errSilent)
	}()
	return func() { close(stopped) }
}

// await waits for the answer to a request that was posted on this link.
func (l *Link) await(ctx context.Context, answer <-chan wire.Reply) (wire.Reply, error) {
	select {
	case reply := <-answer:
		return reply, nil
	case <-ctx.Done():
		return wire.Reply{}, errs.OfContext(ctx)
	case <-l.closed:
	}
	// A server that refuses us says so and hangs up, in that order.
	select {
	case reply := <-answer:
		return reply, nil
	default:
		return wire.Reply{}, l.conn.interrupted()
	}
}
