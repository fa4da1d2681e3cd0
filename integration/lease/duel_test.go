package lease

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// A duel is one run: a holder that can reach only one server, and a rival that waits.
// The holder never unlocks, so only the session's expiry lets the rival in.
type duel struct {
	link    *zktest.Link
	session *session.Session
	hold    *recipes.Hold
	told    chan time.Time
	granted *testkit.Pending[time.Time]
}

func startDuel(t *testing.T, s *stage, server *zktest.Server) *duel {
	t.Helper()
	d := &duel{link: ensemble.Link(server), told: make(chan time.Time, 1)}
	t.Cleanup(d.link.Close)
	d.session = testkit.Open(t, d.link.ConnectString(), session.WithTimeout(timeout), session.WithLogger(logOnFailure(t)))
	require.Equal(t, timeout, d.session.Timeout())

	path := testkit.Path(t)
	var err error
	d.hold, err = mutex.New(d.session, path).Lock(testkit.Context(t))
	require.NoError(t, err)
	context.AfterFunc(d.hold.Context(), func() { d.told <- time.Now() })
	d.granted = testkit.Go(testkit.Context(t), func(ctx context.Context) (granted time.Time, err error) {
		err = mutex.New(s.rival, path).Do(ctx, func(context.Context, *recipes.Hold) error {
			granted = time.Now()
			return nil
		})
		return granted, err
	})
	s.witness.AwaitNodes(path, 2)
	return d
}

// logOnFailure tells a machine that stalled from a lease that is wrong.
func logOnFailure(t *testing.T) *zap.Logger {
	core, logs := observer.New(zap.InfoLevel)
	t.Cleanup(func() {
		if t.Failed() {
			for _, entry := range logs.All() {
				t.Log(entry.Time.Format(time.StampMilli), entry.Message, entry.ContextMap())
			}
		}
	})
	return zap.New(core)
}

// margins are how long before the rival's grant the holder was told, and its lease ended.
type margins struct{ told, lease time.Duration }

// finish waits for the rival, and requires that the holder was told in time.
func (d *duel) finish(t *testing.T) margins {
	t.Helper()
	granted := d.granted.Succeeds(t)
	require.ErrorIs(t, context.Cause(d.hold.Context()), recipes.ErrLost, "the rival holds, and the holder has not been told")
	m := margins{granted.Sub(<-d.told), granted.Sub(d.hold.ValidUntil())}
	require.GreaterOrEqual(t, m.lease, time.Duration(0), "ValidUntil is after the rival's grant")
	require.GreaterOrEqual(t, m.told, timeout/10, "the holder was told late")
	go d.session.Close() // it takes a while with no server, and the cleanup waits for it
	return m
}
