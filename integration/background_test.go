package integration

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

var inBackground = session.WithBackgroundConnect()

// unconnected returns a client whose link has had this fault from the start.
func (s *scene) unconnected(fault func(*zktest.Link), options ...session.Option) *client {
	link := s.on.Link()
	fault(link)
	return s.clientVia(link, append(options, inBackground)...)
}

func TestASessionOpensWhileZooKeeperIsDownAndWorksOnceItIsUp(t *testing.T) {
	s := begin(t)
	const timeout = 2 * time.Second
	a := s.unconnected((*zktest.Link).Refuse, session.WithTimeout(timeout))
	events := a.Events(s.ctx)
	require.Equal(t, timeout, a.Timeout())
	require.ErrorIs(t, a.Health(), recipes.ErrUnavailable)
	require.ErrorContains(t, a.Health(), "no answer from")

	waiter := testkit.Go(s.ctx, a.mutex().Lock)
	leader := testkit.Go(s.ctx, a.election().Leader)
	refused(s.ctx, t, a.mutex(recipes.WithMaxWait(time.Millisecond)).Lock, recipes.ErrUnavailable)
	refused(s.ctx, t, a.mutex().TryLock, recipes.ErrUnavailable) // which outlasts the first attempt at a session
	leader.Fails(t, recipes.ErrUnavailable)
	waiter.Waits(t)

	a.link.Heal()
	s.unlock(waiter.Succeeds(t))
	require.NoError(t, a.Health())
	require.Equal(t, session.Connecting, (<-events).State)
	require.Equal(t, session.Connected, (<-events).State)
}

func TestHealthNamesWhyThereIsNoConnectionYet(t *testing.T) {
	t.Parallel()
	link := ensemble.Link()
	link.Close()
	s := testkit.Open(t, link.ConnectString(), inBackground, session.WithTimeout(quiet))
	testkit.Until(t, "Health has the dial's error", func() bool { return strings.Contains(s.Health().Error(), "connection refused") })
}

func TestASessionThatNeverConnectedCloses(t *testing.T) {
	s := begin(t)
	for _, fault := range []func(*zktest.Link){(*zktest.Link).Refuse, (*zktest.Link).Drop} {
		a := s.unconnected(fault, session.WithTimeout(quiet))
		waiter := testkit.Go(s.ctx, a.mutex().Lock)
		waiter.Waits(t)
		require.NoError(t, a.Close())
		waiter.Fails(t, recipes.ErrClosed)
		require.ErrorIs(t, a.Health(), recipes.ErrClosed)
		require.Equal(t, session.Closed, a.State())
	}
}

func TestInTheBackgroundABadArgumentStillFailsOpen(t *testing.T) {
	t.Parallel()
	refused(t.Context(), t, opening("zk1:port", inBackground), recipes.ErrInvalidArgument)
	refused(t.Context(), t, opening(ensemble.ConnectString(), inBackground, session.WithTimeout(0)), recipes.ErrInvalidArgument)
}

func TestInTheBackgroundRefusedCredentialsShow(t *testing.T) {
	s := begin(t)
	a := s.unconnected((*zktest.Link).Refuse, withSASLAnna) // which this ensemble does not offer
	events := a.Events(s.ctx)
	waiter := testkit.Go(s.ctx, a.mutex().Lock)
	a.link.Heal()
	waiter.Fails(t, recipes.ErrPermission)
	require.ErrorIs(t, a.Health(), recipes.ErrPermission)
	require.ErrorIs(t, a.Health(), recipes.ErrUnavailable)
	require.NotContains(t, a.Health().Error(), password)
	require.NoError(t, (<-events).Err)
	require.ErrorIs(t, (<-events).Err, recipes.ErrPermission)
}

func TestInTheBackgroundASessionGetsOverARefusal(t *testing.T) {
	s := begin(t)
	var mended atomic.Bool
	credentials := func(context.Context, string) (session.SASLExchange, error) {
		if !mended.Load() {
			return nil, recipes.ErrPermission
		}
		return func(func([]byte) ([]byte, error)) error { return nil }, nil
	}
	a := s.client(inBackground, session.WithSASL(credentials), session.WithACL(session.WorldACL(session.PermAll)))
	refused(s.ctx, t, a.mutex().Lock, recipes.ErrPermission)
	mended.Store(true)
	a.awaitState(session.Connected)
	s.unlock(s.hold(a.mutex().Lock))
}
