package integration

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

func (c *client) close(context.Context) error { return c.Close() }

// With this timeout the holder's grace is a minute, so Close returns only because it unlocks.
func TestCloseEndsHoldsAndWaits(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		holder, waiter := d.contend(d.ctx)
		require.NoError(t, d.b.Close())
		assert.NotErrorIs(t, waiter.Failure(t, recipes.ErrClosed), context.Canceled)
		refused(d.ctx, t, d.call(d.b), recipes.ErrClosed)

		closing := start(d.ctx, d.a.close)
		d.awaitEnd(holder.Context(), recipes.ErrClosed)
		closing.Waits(t)
		require.Len(t, d.nodes(), d.held)
		err := holder.Unlock()
		require.ErrorIs(t, err, recipes.ErrClosed)
		require.NotErrorIs(t, err, recipes.ErrLost)
		d.awaitNothingLeft()
		d.a.awaitState(session.Closed)
		closing.Succeeds(t)
	}, session.WithTimeout(quiet))
}

func TestCloseFreesALockThatIsNotUnlockedAfterATenthOfTheTimeout(t *testing.T) {
	s := begin(t)
	a := s.client()
	h, started := s.hold(a.mutex().Lock), time.Now()
	require.NoError(t, a.Close())
	require.GreaterOrEqual(t, time.Since(started), roomy/10)
	require.Empty(t, s.nodes())
	require.ErrorIs(t, h.Unlock(), recipes.ErrClosed)
}

func TestCloseReturnsOnASilentLinkAndNeverReconnects(t *testing.T) {
	s := begin(t)
	a := s.client(withShort)
	s.hold(a.mutex().Lock)
	a.link.Drop()
	require.NoError(t, a.Close())
	require.Equal(t, session.Closed, a.State())
	a.link.Reset() // the request to close is lost
	a.link.Heal()
	s.awaitNothingLeft()
	require.Nil(t, a.link.Server())
}
