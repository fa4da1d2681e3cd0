package integration

import (
	"iter"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/session"
)

// observe returns a function that waits for what Observe yields next.
func (c *client) observe() func() (leader.Info, error) {
	t := c.scene.t
	next, stop := iter.Pull2(c.election().Observe(c.scene.ctx))
	t.Cleanup(stop)
	return func() (leader.Info, error) {
		t.Helper()
		info, err, more := next()
		require.True(t, more, "Observe has stopped")
		return info, err
	}
}

func TestObserveFollowsEveryKindOfChange(t *testing.T) {
	s := begin(t)
	observer := s.client()
	next := observer.observe()
	sees := func(id, data string) {
		t.Helper()
		info, err := next()
		require.NoError(t, err)
		require.Equal(t, []string{id, data}, []string{info.ID, string(info.Data)})
	}
	_, err := next()
	require.ErrorIs(t, err, leader.ErrNoLeader)

	first := must(s.ctx, t, s.client(session.WithID("anna")).election().Campaign)
	sees("anna", "")
	waiting := enqueue(s.ctx, s, s.client(session.WithID("ben")).election().Campaign)
	require.NoError(t, first.Proclaim(s.ctx, []byte("stale")))
	require.NoError(t, first.Proclaim(s.ctx, []byte("latest")))
	sees("anna", "latest")

	observer.expire()
	require.NoError(t, first.Resign())
	sees("ben", "")
	require.NoError(t, waiting.Succeeds(t).Resign())
	_, err = next()
	require.ErrorIs(t, err, leader.ErrNoLeader)

	require.NoError(t, observer.Close())
	_, err = next()
	require.ErrorIs(t, err, recipes.ErrClosed)
}

func TestObserveReportsALongOutageAndGoesOn(t *testing.T) {
	s := begin(t)
	term := must(s.ctx, t, s.client().election().Campaign)
	observer := s.client(withShort)
	next := observer.observe()
	observer.disconnect()
	_, err := next()
	require.ErrorIs(t, err, recipes.ErrUnavailable)

	observer.link.Heal()
	info, err := next()
	require.NoError(t, err)
	require.Equal(t, term.Token(), info.Token)
}

func TestObserveStopsQuietlyWithItsContext(t *testing.T) {
	s := begin(t)
	ctx, cancel := s.cancellable()
	var seen []error
	for _, err := range s.client().election().Observe(ctx) {
		seen = append(seen, err)
		cancel()
	}
	require.Equal(t, []error{leader.ErrNoLeader}, seen)
}
