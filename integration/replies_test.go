package integration

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// familiarClient knows that the scene's path exists, so its next create succeeds.
func (s *scene) familiarClient() *client {
	s.t.Helper()
	s.create(s.path)
	c := s.client()
	s.unlock(s.hold(c.mutex().Lock))
	return c
}

func TestLostReplyToACreateOnANewPathLeavesOneSetOfNodes(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		lost := d.a.link.LoseReply(zktest.Create)
		holder := d.take(d.a)
		require.Len(t, d.nodes(), d.held)
		testkit.Receive(t, lost)
		d.finish(holder)
	})
}

func TestLostRepliesToACreateAndToTheSearchForItLeaveOneNode(t *testing.T) {
	s := begin(t)
	a := s.familiarClient()
	a.link.LoseReply(zktest.Create)
	lost := a.link.LoseReply(zktest.List)
	h := s.hold(a.mutex().Lock)
	testkit.Receive(t, lost)
	require.Equal(t, []string{h.Node()}, s.nodes())
	require.Equal(t, s.readFirstToken(h.Node()), h.Token())
	s.unlock(h)
	require.Empty(t, s.nodes())
}

func TestWaiterSurvivesLostRepliesToAllItsFirstRequests(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		holder := d.take(d.a)
		d.b.link.LoseReply(zktest.Create) // the guess that the path is new
		d.b.link.LoseReply(zktest.Create)
		lost := d.b.link.LoseReply(zktest.List)
		waiter := testkit.Go(d.ctx, d.call(d.b))
		testkit.Receive(t, lost)
		d.awaitNodes(d.held + d.waiting)
		d.handOver(holder, waiter)
	})
}

func TestLostReplyToADeleteIsNoLoss(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		holder := d.take(d.a)
		lost := d.a.link.LoseReply(zktest.Delete)
		d.finish(holder)
		testkit.Receive(t, lost)

		// With a waiter, the delete that takes the path along is refused instead.
		holder, waiter := d.contend(d.ctx)
		lost = d.a.link.LoseReply(zktest.Delete)
		d.handOver(holder, waiter)
		testkit.Receive(t, lost)
	})
}

func TestCancelWithACreateInFlightLeavesNothing(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		ctx, cancel := d.cancellable()
		d.a.meter.beforeWrite(1, cancel)
		refused(ctx, t, d.call(d.a), context.Canceled)
		d.finish(d.take(d.a))
	})
}

// The search for the cancelled call's node takes more round trips than the try.
func TestCancelledCreateWhoseReplyIsLostNeitherStaysNorRefusesATry(t *testing.T) {
	s := begin(t)
	a := s.familiarClient()
	a.link.Delay(200 * time.Millisecond)
	ctx, cancel := s.cancellable()
	lost := a.link.LoseReply(zktest.Create)
	a.meter.beforeWrite(1, cancel)
	refused(ctx, t, a.mutex().Lock, context.Canceled)
	testkit.Receive(t, lost)
	testkit.Until(t, "it has reconnected", func() bool { return a.meter.read().reconnects != nil })
	s.unlock(s.hold(a.mutex().TryLock))
	require.Empty(t, s.nodes())
}

func TestALostListingBehindACreateIsMadeAgain(t *testing.T) {
	s := begin(t)
	holder := s.hold(s.client().mutex().Lock)
	b := s.client()
	refused(s.ctx, t, b.mutex().TryLock, recipes.ErrBusy) // from which it knows the path
	lost := b.link.LoseReply(zktest.List)
	waiter := s.enqueue(b.mutex().Lock)
	testkit.Receive(t, lost)
	waiter.Waits(t)
	s.unlock(holder)
	s.unlock(waiter.Succeeds(t))
}
