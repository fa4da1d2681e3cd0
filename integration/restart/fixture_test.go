package restart

import (
	"context"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// sessionTimeout is long enough that no restart costs a hold.
const sessionTimeout = time.Minute

// fixture is an ensemble that one test may restart. Its container reaper runs every 100 ms.
type fixture struct {
	t        *testing.T
	ctx      context.Context
	ensemble *zktest.Ensemble
}

func newFixture(t *testing.T, options ...zktest.Option) *fixture {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	options = append(options, zktest.WithSnapshotControl(),
		zktest.WithProperty("znode.container.checkIntervalMs", "100"), zktest.WithProperty("znode.container.maxPerMinute", "60000"))
	return &fixture{t, ctx, zktest.Start(t, options...)}
}

func (f *fixture) openSession(connect string, options ...session.Option) *session.Session {
	f.t.Helper()
	return testkit.Open(f.t, connect, append(options, session.WithTimeout(sessionTimeout))...)
}

// requireResult calls fn and requires it to succeed.
func requireResult[T any](f *fixture, fn func(context.Context) (T, error)) T {
	f.t.Helper()
	value, err := fn(f.ctx)
	require.NoError(f.t, err)
	return value
}

// waitUntilReaped waits until path does not exist.
func (f *fixture) waitUntilReaped(rawClient *zk.Conn, path string) {
	f.t.Helper()
	testkit.Until(f.t, path+" is deleted", func() bool {
		exists, _, err := rawClient.Exists(path)
		require.NoError(f.t, err)
		return !exists
	})
}
