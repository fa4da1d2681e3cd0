package integration

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

func TestExpiryEndsAHoldAndTheSessionGoesOn(t *testing.T) {
	forEachRecipe(t, func(_ *testing.T, d *duel) {
		holder, waiter := d.contend(d.ctx)
		d.a.expire()
		d.takeOver(holder, waiter)
		d.finish(d.take(d.a))
	})
}

func TestWaiterQueuesAgainAfterExpiry(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		// A follower tells a session of its watched node's end before it tells of the session's.
		followers, err := ensemble.Followers()
		require.NoError(t, err)
		d.b = d.clientVia(ensemble.Link(followers...))
		holder, waiter := d.contend(d.ctx)
		for _, node := range d.nodes()[d.held:] {
			d.awaitWatchers(node, d.b)
		}
		d.b.expire()
		for _, node := range d.awaitNodes(d.held + d.waiting)[d.held:] {
			require.Equal(t, d.b.id(), d.stat(node).EphemeralOwner)
		}
		d.handOver(holder, waiter)
	})
}

func TestExpiredWaiterGoesToTheBack(t *testing.T) {
	s := begin(t)
	h, b := s.hold(s.client().mutex().Lock), s.client()
	expired := s.enqueue(b.mutex().Lock)
	next := s.enqueue(s.client().mutex().Lock)
	b.expire()
	s.awaitNodes(3)

	s.unlock(h)
	h = next.Succeeds(t)
	expired.Waits(t)
	s.unlock(h)
	s.unlock(expired.Succeeds(t))
}

// A stand-in with the old name keeps the old node first, for as long as the test needs.
func TestOldSessionsNodeGrantsNothingInTheNew(t *testing.T) {
	s := begin(t)
	a := s.client()
	old := s.hold(a.mutex().Lock)
	a.disconnect()
	require.NoError(t, a.link.Expire())
	s.create(old.Node())
	a.link.Heal()
	s.awaitEnd(old.Context(), recipes.ErrLost)

	again := testkit.Go(s.ctx, a.mutex().Lock)
	own := s.awaitNodes(1)[0]
	require.ErrorIs(t, old.Unlock(), recipes.ErrLost)
	again.Waits(t)
	require.NotNil(t, s.stat(old.Node()), "the old session's delete acted in the new one")

	s.delete(old.Node())
	h := again.Succeeds(t)
	require.Equal(t, own, h.Node())
	require.Equal(t, a.id(), s.stat(own).EphemeralOwner)
	s.unlock(h)
}

func TestCreateQueuedForAnExpiredSessionLeavesNoNodeInTheNext(t *testing.T) {
	s := begin(t)
	a := s.client()
	s.unlock(s.hold(a.mutexAt(testkit.Path(t)).Lock)) // so that the next create does not wait for the ACL anchor
	a.disconnect()
	sent := make(chan struct{})
	a.meter.beforeWrite(1, func() { close(sent) })
	call := testkit.Go(s.ctx, a.mutex().Lock)
	testkit.Receive(t, sent)
	require.NoError(t, a.link.Expire())
	a.link.Heal()

	h := call.Succeeds(t)
	require.Equal(t, []string{h.Node()}, s.nodes())
	s.unlock(h)
	s.awaitNothingLeft()
}

func TestWaitOutlastsAnOutageLongerThanTheSession(t *testing.T) {
	s := begin(t)
	h, b := s.hold(s.client().mutex().Lock), s.client(withShort)
	waiter := s.enqueue(b.mutex().Lock)
	b.disconnect()
	b.awaitState(session.Expired)
	s.unlock(h)
	waiter.Waits(t)
	b.link.Heal()
	s.unlock(waiter.Succeeds(t))
	s.awaitNothingLeft()
}
