package integration

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

func TestNodesAreGoneWhenUnlockReturns(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		holder := d.take(d.a)
		require.NoError(t, holder.Unlock())
		require.Empty(t, d.nodes())
		require.ErrorIs(t, holder.Err(), recipes.ErrNotHeld)
		d.awaitEnd(holder.Context(), recipes.ErrNotHeld)
	}, session.WithTimeout(quiet))
}

func TestSecondUnlockReleasesNothing(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		first := d.take(d.a)
		require.NoError(t, first.Unlock())
		second := d.take(d.a)
		require.ErrorIs(t, first.Unlock(), recipes.ErrNotHeld)
		require.Len(t, d.nodes(), d.held)
		d.finish(second)
	})
}

func TestReleaseWhileDisconnectedIsFinishedAfterTheReconnect(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		holder, waiter := d.contend(d.ctx)
		id := d.a.id()
		d.a.disconnect()
		require.NoError(t, holder.Unlock())
		waiter.Waits(t)

		d.a.link.Heal()
		d.finish(waiter.Succeeds(t))
		require.Equal(t, id, d.a.id(), "the node went only by expiry")
	})
}

func TestTryIsNotRefusedForItsOwnPendingDelete(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		holder := d.take(d.a)
		d.a.disconnect()
		require.NoError(t, holder.Unlock())
		try := testkit.Go(d.ctx, d.call(d.a, recipes.WithMaxWait(0)))
		try.Waits(t)
		d.a.link.Heal()
		d.finish(try.Succeeds(t))
	})
}
