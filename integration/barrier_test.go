package integration

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/barrier"
	"github.com/zkrecipes/zkrecipes/zktest"
)

func (c *client) barrier() *barrier.Barrier { return barrier.New(c.Session, c.scene.sub(0)) }

// waitAtBarrier sets the barrier by another session, and returns once c waits at it.
func (c *client) waitAtBarrier(ctx context.Context) (*barrier.Barrier, *testkit.Pending[any]) {
	s := c.scene
	s.t.Helper()
	control := s.client().barrier()
	require.NoError(s.t, control.Set(s.ctx))
	waiter := start(ctx, c.barrier().Wait)
	s.awaitWatchers(s.sub(0), c)
	return control, waiter
}

func TestBarrierOutlivesItsSetterAndReleasesAllWhenRemoved(t *testing.T) {
	s := begin(t)
	setter, b := s.client(), s.client().barrier()
	require.NoError(t, b.Wait(s.ctx))
	require.NoError(t, setter.barrier().Set(s.ctx))
	require.NoError(t, setter.barrier().Set(s.ctx))
	require.NoError(t, setter.Close())

	waiters := []*testkit.Pending[any]{start(s.ctx, b.Wait), start(s.ctx, b.Wait), start(s.ctx, s.client().barrier().Wait)}
	for _, waiter := range waiters {
		waiter.Waits(t)
	}
	require.NoError(t, b.Remove(s.ctx))
	require.NoError(t, b.Remove(s.ctx))
	for _, waiter := range waiters {
		waiter.Succeeds(t)
	}
	s.awaitNothingLeft()
}

func TestBarrierIsSetAndRemovedThroughLostReplies(t *testing.T) {
	s := begin(t)
	a := s.client()
	a.link.LoseReply(zktest.Create)
	a.link.LoseReply(zktest.Create)
	lost := a.link.LoseReply(zktest.Delete)
	require.NoError(t, a.barrier().Set(s.ctx))
	require.NotNil(t, s.stat(s.sub(0)))
	require.NoError(t, a.barrier().Remove(s.ctx))
	testkit.Receive(t, lost)
	s.awaitNothingLeft()
}

func TestWaitAtABarrierOutlastsExpiryAndNewData(t *testing.T) {
	s := begin(t)
	a := s.client()
	control, waiter := a.waitAtBarrier(s.ctx)
	a.expire()
	s.awaitWatchers(s.sub(0), a)
	_, err := s.witness.Set(s.sub(0), nil, -1)
	require.NoError(t, err)
	waiter.Waits(t)
	require.NoError(t, control.Remove(s.ctx))
	waiter.Succeeds(t)
}

func TestWaitAtABarrierEndsWithItsContextOrSession(t *testing.T) {
	s := begin(t)
	a := s.client()
	ctx, cancel := s.cancellable()
	_, cancelled := a.waitAtBarrier(ctx)
	closed := start(s.ctx, a.barrier().Wait)
	cancel()
	cancelled.Fails(t, context.Canceled)
	closed.Waits(t)
	require.NoError(t, a.Close())
	closed.Fails(t, recipes.ErrClosed)
}

func TestBarrierLoweredDuringAnOutageReleasesItsWaiters(t *testing.T) {
	s := begin(t)
	a := s.client()
	control, waiter := a.waitAtBarrier(testkit.Context(t))
	waiter.Waits(t)
	a.disconnect()
	require.NoError(t, control.Remove(s.ctx))
	require.NoError(t, control.Set(s.ctx))
	a.link.Heal()
	waiter.Succeeds(t)
}

func TestPathWithChildrenIsNoBarrierToRemove(t *testing.T) {
	s := begin(t)
	s.create(s.sub(0) + "/child")
	require.ErrorIs(t, s.client().barrier().Remove(s.ctx), recipes.ErrInvalidPath)
}

func TestMereAncestorIsNoBarrierUntilItIsSet(t *testing.T) {
	s := begin(t)
	a := s.client()
	outer, inner := a.barrier(), barrier.New(a.Session, s.sub(0)+"/eu")
	require.NoError(t, inner.Set(s.ctx))
	require.NoError(t, outer.Wait(s.ctx))
	require.NoError(t, outer.Remove(s.ctx))
	require.ErrorIs(t, outer.Set(s.ctx), recipes.ErrInvalidPath)

	require.NoError(t, inner.Remove(s.ctx))
	s.awaitNothingLeft()
	require.NoError(t, burst(4, func(int) error { return outer.Set(s.ctx) }))
	waiter := start(s.ctx, outer.Wait)
	require.NotEqual(t, order.ContainerMark, s.dataAt(s.sub(0)))
	waiter.Waits(t)
	require.NoError(t, outer.Remove(s.ctx))
	waiter.Succeeds(t)
	require.Nil(t, s.stat(s.sub(0)))
}

func TestRetryAfterALostReplyDoesNotUndoWhatAnotherDidSince(t *testing.T) {
	s := begin(t)
	s.create(s.path)
	a, b := s.client(), s.client().barrier()
	up := func() bool { return s.stat(s.sub(0)) != nil }
	overtake := func(lost, other func(context.Context) error, applied func() bool, fault func()) error {
		a.meter.beforeWrite(1, func() { a.link.Delay(time.Hour) })
		call := start(s.ctx, lost)
		testkit.Until(t, "the write is applied", applied)
		a.disconnect()
		require.NoError(t, other(s.ctx))
		fault()
		a.link.Delay(0)
		a.link.Heal()
		_, err := call.Result()
		return err
	}
	expire := func() { require.NoError(t, a.link.Expire()) }
	require.NoError(t, overtake(a.barrier().Set, b.Remove, up, func() {}))
	require.Empty(t, s.witness.Nodes(s.path))
	require.ErrorIs(t, overtake(a.barrier().Set, b.Remove, up, expire), recipes.ErrOutcomeUnknown)
	require.Empty(t, s.witness.Nodes(s.path))
	require.NoError(t, overtake(a.barrier().Set, b.Set, up, expire))

	for _, fault := range []func(){func() {}, expire} {
		require.NoError(t, overtake(a.barrier().Remove, b.Set, func() bool { return !up() }, fault))
		require.True(t, up())
	}
}
