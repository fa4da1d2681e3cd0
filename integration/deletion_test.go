package integration

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

// With this timeout no lease round runs, so only a watch can have told the holder.
func TestHolderLosesWhenItsNodeIsDeleted(t *testing.T) {
	forEachRecipe(t, func(_ *testing.T, d *duel) {
		holder, waiter := d.contend(d.ctx)
		d.delete(d.nodes()[0])
		d.takeOver(holder, waiter)
	}, session.WithTimeout(quiet))
}

func TestWaiterWhoseNodeIsDeletedGetsErrLost(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		holder, waiter := d.contend(d.ctx)
		d.delete(d.nodes()[d.held+d.waiting-1])
		waiter.Fails(t, recipes.ErrLost)
		d.finish(holder)
	})
}

func TestWaiterDeletedTogetherWithItsBlockerNeverGetsTheLock(t *testing.T) {
	s := begin(t)
	h, b := s.hold(s.client().mutex().Lock), s.client()
	waiter := s.enqueue(b.mutex().Lock)
	// Its node shows before its create is answered. Cut then, it finds no node, and rightly makes another.
	s.awaitWatchers(h.Node(), b)
	b.disconnect()
	s.delete(s.nodes()[1])
	s.unlock(h)
	b.link.Heal()
	waiter.Fails(t, recipes.ErrLost)
}

// No client can tell this from a create that never happened, so the waiter queues again.
func TestWaiterDeletedBeforeItKnewOfItsNodeHoldsOnlyANewOne(t *testing.T) {
	s := begin(t)
	b := s.familiarClient()
	h := s.hold(s.client().mutex().Lock)
	b.link.Delay(time.Hour)
	waiter := s.enqueue(b.mutex().Lock)
	b.disconnect()
	deleted := s.nodes()[1]
	s.delete(deleted)
	b.link.Delay(0)
	b.link.Heal()
	s.awaitNodes(2)
	waiter.Waits(t)
	s.unlock(h)
	h = waiter.Succeeds(t)
	require.NotEqual(t, deleted, h.Node())
	require.Equal(t, []string{h.Node()}, s.nodes())
}

func TestDeletionDuringAnOutageIsNoticedAfterIt(t *testing.T) {
	s := begin(t)
	a := s.client()
	h := s.hold(a.mutex().Lock)
	s.awaitWatchers(h.Node(), a)
	a.disconnect()
	s.delete(h.Node())
	a.link.Heal()
	s.awaitEnd(h.Context(), recipes.ErrLost)
}

func TestUnlockReportsADeletionThatNoWatchSaw(t *testing.T) {
	s := begin(t)
	h := s.hold(s.client().mutex().Lock)
	s.delete(h.Node())
	require.ErrorIs(t, h.Unlock(), recipes.ErrLost)
	s.awaitNothingLeft()
}

func TestNewDataInANodeIsNoLossAndKeepsItWatched(t *testing.T) {
	s := begin(t)
	a := s.client()
	h := s.hold(a.mutex().Lock)
	waiter := s.enqueue(s.client().mutex().Lock)
	s.awaitWatchers(h.Node(), a)
	_, err := s.witness.Set(h.Node(), []byte("scribble"), -1)
	require.NoError(t, err)
	waiter.Waits(t)
	require.NoError(t, h.Err())

	s.delete(h.Node())
	s.awaitEnd(h.Context(), recipes.ErrLost)
	s.unlock(waiter.Succeeds(t))
}
