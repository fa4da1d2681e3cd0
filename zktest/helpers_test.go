package zktest_test

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/zktest"
)

const (
	soon = 20 * time.Second
	poll = 10 * time.Millisecond
	// quiet is how long a test listens to be sure that nothing comes.
	quiet = 300 * time.Millisecond
)

var open = zk.WorldACL(zk.PermAll)

// connect returns a client that has a session. config is nil for plain TCP.
func connect(t *testing.T, servers string, timeout time.Duration, config *tls.Config) *zk.Conn {
	t.Helper()
	dial := func(network, addr string, timeout time.Duration) (net.Conn, error) {
		if config != nil {
			return tls.Dial(network, addr, config)
		}
		return net.DialTimeout(network, addr, timeout)
	}
	conn, _, err := zk.Connect(strings.Split(servers, ","), timeout,
		zk.WithDialer(dial), zk.WithHostProvider(&eagerHosts{}), zk.WithLogger(log.New(io.Discard, "", 0)))
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	require.Eventually(t, func() bool { return conn.State() == zk.StateHasSession }, soon, poll)
	return conn
}

// eagerHosts spares the tests go-zookeeper's pause of a second between attempts.
type eagerHosts struct {
	addrs []string
	tries int
}

func (h *eagerHosts) Init(addrs []string) error { h.addrs = addrs; return nil }
func (h *eagerHosts) Len() int                  { return len(h.addrs) }
func (h *eagerHosts) Connected()                {}

func (h *eagerHosts) Next() (string, bool) {
	time.Sleep(poll)
	h.tries++
	// Only on wrapping round does go-zookeeper notice that it was closed.
	return h.addrs[h.tries%len(h.addrs)], h.tries%100 == 0
}

func create(t *testing.T, conn *zk.Conn, path string, flags int32) string {
	t.Helper()
	created, err := conn.Create(path, nil, flags, open)
	require.NoError(t, err)
	return created
}

func exists(t *testing.T, conn *zk.Conn, path string) bool {
	t.Helper()
	found, _, err := conn.Exists(path)
	require.NoError(t, err)
	return found
}

// awaitExists waits until conn is served and sees path, or sees that it is gone.
func awaitExists(t *testing.T, conn *zk.Conn, path string, want bool) {
	t.Helper()
	require.Eventually(t, func() bool {
		found, _, err := conn.Exists(path)
		return err == nil && found == want
	}, soon, poll)
}

// ask sends a read and delivers its outcome.
func ask(conn *zk.Conn) <-chan error {
	answer := make(chan error, 1)
	go func() {
		_, _, err := conn.Exists("/")
		answer <- err
	}()
	return answer
}

func requireSilence[T any](t *testing.T, c <-chan T) {
	t.Helper()
	select {
	case v := <-c:
		require.Failf(t, "expected silence", "got %v", v)
	case <-time.After(quiet):
	}
}

func receive[T any](t *testing.T, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(soon):
		require.Fail(t, "nothing came")
	}
	return v
}

func stats(t *testing.T, s *zktest.Server) zktest.Stats {
	t.Helper()
	st, err := s.Stats()
	require.NoError(t, err)
	return st
}

func roles(t *testing.T, e *zktest.Ensemble) (*zktest.Server, []*zktest.Server) {
	t.Helper()
	leader, err := e.Leader()
	require.NoError(t, err)
	followers, err := e.Followers()
	require.NoError(t, err)
	return leader, followers
}

// runtimes returns both runtimes, or the one that the environment names.
func runtimes() []zktest.Runtime {
	if only := os.Getenv("ZKTEST_RUNTIME"); only != "" {
		return []zktest.Runtime{zktest.Runtime(only)}
	}
	return []zktest.Runtime{zktest.Docker, zktest.Local}
}

// say sends text to a server and delivers all that it answers before the connection ends.
func say(t *testing.T, addr, text string) <-chan string {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, text)
	require.NoError(t, err)
	answer := make(chan string, 1)
	go func() {
		said, _ := io.ReadAll(conn)
		answer <- string(said)
	}()
	return answer
}
