// Package testkit has what the project's tests against real servers have in common.
package testkit

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

// Patience bounds a wait for something that must happen. Only a failing test waits this long.
const Patience = 30 * time.Second

var paths atomic.Int64

// Path returns a path that no other test of this process uses.
func Path(t testing.TB) string {
	return recipes.Path("/test", fmt.Sprint(strings.ReplaceAll(t.Name(), "/", "."), "-", paths.Add(1)))
}

// Open opens a session that lasts as long as the test.
func Open(t testing.TB, connect string, options ...session.Option) *session.Session {
	t.Helper()
	s, err := session.Open(t.Context(), connect, options...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

// Context ends with the test, or after Patience.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Witness is a plain client, which sees and changes nodes behind the library's back.
type Witness struct {
	*zk.Conn
	t testing.TB
}

// NewWitness connects a Witness that lasts as long as the test.
func NewWitness(t testing.TB, connect string) *Witness {
	t.Helper()
	return NewTLSWitness(t, connect, nil)
}

// NewTLSWitness is NewWitness over TLS, unless config is nil.
func NewTLSWitness(t testing.TB, connect string, config *tls.Config) *Witness {
	t.Helper()
	dial := net.DialTimeout
	if config != nil {
		dial = func(network, address string, _ time.Duration) (net.Conn, error) {
			return tls.DialWithDialer(&net.Dialer{Timeout: Patience}, network, address, config)
		}
	}
	conn, _, err := zk.Connect(strings.Split(connect, ","), Patience, zk.WithDialer(dial), zk.WithLogger(log.New(io.Discard, "", 0)))
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return &Witness{conn, t}
}

// Nodes lists a path as of now. A missing path has no nodes.
func (w *Witness) Nodes(path string) []string {
	w.t.Helper()
	_, err := w.Sync("/")
	require.NoError(w.t, err)
	children, _, err := w.Children(path)
	if !errors.Is(err, zk.ErrNoNode) {
		require.NoError(w.t, err)
	}
	return children
}

// AwaitNodes waits until a path has exactly n children, and returns them.
func (w *Witness) AwaitNodes(path string, n int) []string {
	w.t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(5 * time.Millisecond) {
		if nodes := w.Nodes(path); len(nodes) == n || time.Now().After(deadline) {
			require.Len(w.t, nodes, n)
			return nodes
		}
	}
}

// Pending is a call that runs in the background.
type Pending[T any] struct {
	done  chan struct{}
	value T
	err   error
}

// Go starts call, such as a Lock method, with ctx.
func Go[T any](ctx context.Context, call func(context.Context) (T, error)) *Pending[T] {
	p := &Pending[T]{done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.value, p.err = call(ctx)
	}()
	return p
}

// Result waits for the call to return.
func (p *Pending[T]) Result() (T, error) {
	<-p.done
	return p.value, p.err
}

// Succeeds waits for the call to return, and requires it to succeed.
func (p *Pending[T]) Succeeds(t testing.TB) T {
	t.Helper()
	value, err := p.Result()
	require.NoError(t, err)
	return value
}

// Waits requires that the call has not returned, nor does in the next moment.
func (p *Pending[T]) Waits(t testing.TB) {
	t.Helper()
	select {
	case <-p.done:
		require.Failf(t, "the call returned, and should be waiting", "its error: %v", p.err)
	case <-time.After(100 * time.Millisecond):
	}
}

// Fails waits for the call to return, and requires an error that matches target.
func (p *Pending[T]) Fails(t testing.TB, target error) {
	t.Helper()
	_ = p.Failure(t, target)
}

// Failure is Fails, for a test that looks further at the error.
func (p *Pending[T]) Failure(t testing.TB, target error) error {
	t.Helper()
	_, err := p.Result()
	require.ErrorIs(t, err, target)
	return err
}

// Until waits for a condition. Unlike require.Eventually it asks on the test's own
// goroutine, so the condition may use require.
func Until(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waited in vain until %s", what)
	}
}

// Receive waits for a channel to deliver or to be closed.
func Receive[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(Patience):
		require.Fail(t, "waited in vain on a channel")
	}
	return value
}
