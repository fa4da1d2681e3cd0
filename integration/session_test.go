package integration

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

func statesOf(events <-chan session.Event) (states []session.State) {
	for event := range events {
		states = append(states, event.State)
	}
	return states
}

func TestEventsTellTheLifeOfASession(t *testing.T) {
	s := begin(t)
	a := s.client()
	events := a.Events(s.ctx)
	first := testkit.Receive(t, events)
	require.Equal(t, session.Connected, first.State)
	require.Contains(t, a.link.ConnectString(), first.Server)

	a.reset()
	require.Equal(t, first.SessionID, a.id())
	a.disconnect()
	require.NoError(t, a.link.Expire())
	a.link.Heal()
	require.NotEqual(t, first.SessionID, a.id())
	require.NoError(t, a.Close())

	require.Equal(t, []session.State{
		session.Reconnecting, session.Connected, session.Reconnecting, session.Expired, session.Connected, session.Closed,
	}, statesOf(events))
	require.Equal(t, []session.State{session.Closed}, statesOf(a.Events(s.ctx)))
	require.Equal(t, []bool{false, true}, a.meter.read().reconnects)
}

func TestReaderThatNeverReadsHoldsNothingUpAndFindsTheLatestEvent(t *testing.T) {
	s := begin(t)
	a := s.client()
	events, h := a.Events(s.ctx), s.hold(a.mutex().Lock)
	for range cap(events) {
		a.reset()
	}
	s.unlock(h)
	require.NoError(t, a.Close())
	states := statesOf(events)
	require.Equal(t, session.Closed, states[len(states)-1])
}

func TestEventsEndWithTheirContext(t *testing.T) {
	s := begin(t)
	ctx, cancel := s.cancellable()
	events := s.client().Events(ctx)
	cancel()
	require.Equal(t, []session.State{session.Connected}, statesOf(events))
}

func TestHealthFollowsTheConnection(t *testing.T) {
	s := begin(t)
	a := s.client(withShort)
	require.NoError(t, a.Health())
	a.link.Drop()
	testkit.Until(t, "the silence is noticed", func() bool { return a.Health() != nil })
	require.ErrorIs(t, a.Health(), recipes.ErrUnavailable)
	a.link.Heal()
	testkit.Until(t, "it is healthy again", func() bool { return a.Health() == nil })
	require.NoError(t, a.Close())
	require.ErrorIs(t, a.Health(), recipes.ErrClosed)
}

func opening(connect string, options ...session.Option) func(context.Context) (*session.Session, error) {
	return func(ctx context.Context) (*session.Session, error) { return session.Open(ctx, connect, options...) }
}

func TestOpenGivesUpOnServersThatRefuseOrStaySilent(t *testing.T) {
	s := begin(t)
	link := ensemble.Link()
	defer link.Close()
	for _, fault := range []func(){link.Drop, link.Refuse} {
		link.Heal()
		fault()
		err := refusal(s.ctx, t, opening(link.ConnectString(), session.WithTimeout(500*time.Millisecond)), recipes.ErrUnavailable)
		require.ErrorContains(t, err, link.ConnectString())

		ctx, cancel := context.WithTimeout(s.ctx, 100*time.Millisecond)
		refused(ctx, t, opening(link.ConnectString(), session.WithTimeout(quiet)), context.DeadlineExceeded)
		cancel()
	}
}

func TestOpenWaitsForAServerAndOutlivesItsContext(t *testing.T) {
	s := begin(t)
	link := ensemble.Link()
	defer link.Close()
	link.Refuse()
	ctx, cancel := s.cancellable()
	open := testkit.Go(ctx, opening(link.ConnectString(), session.WithTimeout(roomy)))
	open.Waits(t)
	link.Heal()
	a := &client{Session: open.Succeeds(t), scene: s}
	defer a.Close()
	cancel()
	s.unlock(s.hold(a.mutex().Lock))
}
