package integration

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/multilock"
	"github.com/zkrecipes/zkrecipes/session"
)

// requireToldFirst lets a hold and b wait, and cuts a off with fault. It returns b's grant.
func (d *duel) requireToldFirst(fault func()) grant {
	t := d.t
	t.Helper()
	holder := d.take(d.a)
	told := make(chan time.Time, 1)
	context.AfterFunc(holder.Context(), func() { told <- time.Now() })
	var granted time.Time
	waiter := testkit.Go(d.ctx, func(ctx context.Context) (grant, error) {
		defer func() { granted = time.Now() }()
		return d.call(d.b)(ctx)
	})
	d.awaitNodes(d.held + d.waiting)

	fault()
	rival := waiter.Succeeds(t)
	require.GreaterOrEqual(t, granted.Sub(testkit.Receive(t, told)), d.a.Timeout()/10)
	require.ErrorIs(t, context.Cause(holder.Context()), recipes.ErrLost)
	require.True(t, holder.ValidUntil().Before(granted), "the rival acquired within the lease")
	require.ErrorIs(t, holder.Unlock(), recipes.ErrLost)
	return rival
}

func TestHolderOnASilentLinkIsToldBeforeItsRivalAcquires(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		rival := d.requireToldFirst(d.a.link.Drop)
		require.Empty(t, d.a.meter.read().reconnects)
		d.finish(rival)
	}, withShort)
}

func TestLeaseMovesOnWhileTheSessionIsHealthy(t *testing.T) {
	s := begin(t)
	h := s.hold(s.client(withShort).mutex().Lock)
	first := h.ValidUntil()
	testkit.Until(t, "the first lease is over", func() bool {
		require.WithinRange(t, h.ValidUntil(), time.Now().Add(short/10), time.Now().Add(short))
		return time.Now().After(first)
	})
	s.unlock(h)
	require.False(t, h.ValidUntil().After(time.Now()))
}

func TestIdleSessionGrantsWithAFreshLease(t *testing.T) {
	s := begin(t)
	a := s.client(withShort)
	awaitTime(time.Now().Add(short))
	h := s.hold(a.mutex().TryLock)
	require.Greater(t, time.Until(h.ValidUntil()), short/10)
	s.unlock(h)
}

// lapse keeps c away until h is lost, which is well before its session would expire.
func (c *client) lapse(h grant) {
	c.scene.t.Helper()
	id := c.id()
	c.disconnect()
	c.scene.awaitEnd(h.Context(), recipes.ErrLost)
	c.link.Heal()
	require.Equal(c.scene.t, id, c.id(), "the session did not survive")
}

// aged returns once h's lease has been renewed by a round. The lease of a new session
// runs almost to its expiry, which leaves no time to heal a lapse.
func (s *scene) aged(h grant) grant {
	s.t.Helper()
	first := h.ValidUntil()
	testkit.Until(s.t, "the lease is renewed", func() bool { return h.ValidUntil().After(first) })
	return h
}

func TestLostHoldNeverComesBackAndLetsGoOfItsNodeAfterItsGrace(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		holder, waiter := d.contend(d.ctx)
		d.a.lapse(d.aged(holder))
		end := holder.ValidUntil()
		rival := waiter.Succeeds(t)
		require.False(t, time.Now().Before(end.Add(-short/50)), "the node went before the holder's grace was over")

		d.unlock(d.hold(d.a.mutexAt(testkit.Path(t)).Lock)) // so the session has a lease again
		require.ErrorIs(t, holder.Err(), recipes.ErrLost)
		require.Equal(t, end, holder.ValidUntil())
		require.ErrorIs(t, holder.Unlock(), recipes.ErrLost)
		require.ErrorIs(t, holder.Unlock(), recipes.ErrNotHeld)
		d.finish(rival)
	}, withShort)
}

func TestLostHoldUnderDoKeepsItsNodesUntilTheFunctionReturns(t *testing.T) {
	s := begin(t)
	a := s.client(withShort)
	var waiter *testkit.Pending[*recipes.Hold]
	both := multilock.New(a.Session, []multilock.Member{multilock.Exclusive(s.sub(0)), multilock.Exclusive(s.sub(1))})
	require.ErrorIs(t, both.Do(s.ctx, func(_ context.Context, h *multilock.Hold) error {
		waiter = s.enqueue(s.client().mutexAt(s.sub(0)).Lock)
		a.lapse(s.aged(h))
		awaitTime(time.Now().Add(short / 5))
		waiter.Waits(t)
		require.Len(t, s.nodes(), 3)
		return nil
	}), recipes.ErrLost)
	s.unlock(waiter.Succeeds(t))
}

func TestHoldLostWithAnEnclosingOneLetsGoToo(t *testing.T) {
	s := begin(t)
	a := s.client(withShort)
	outer := s.hold(a.mutexAt(s.sub(0)).Lock)
	must(outer.Context(), t, a.mutexAt(s.sub(1)).Lock)
	s.delete(outer.Node())
	s.awaitNothingLeft()
}

func TestShortOutageCostsNoHoldAndNoPlace(t *testing.T) {
	outages := map[string]func(*client){
		"reset":   func(c *client) { c.link.Reset() },
		"refused": func(c *client) { c.link.Refuse() },
		"silent":  func(c *client) { c.link.Drop() },
	}
	t.Parallel()
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			timeout := session.WithTimeout(short * 3 / 2)
			d := &duel{s, allRecipes[0], s.client(timeout), s.client(timeout)}
			holder, waiter := d.contend(s.ctx)
			queue, lease := s.nodes(), holder.ValidUntil()

			outage(d.a)
			outage(d.b)
			awaitTime(time.Now().Add(d.a.Timeout() / 6))
			d.a.link.Heal()
			d.b.link.Heal()

			awaitTime(lease)
			require.NoError(t, holder.Err())
			require.Equal(t, queue, s.nodes())
			d.handOver(holder, waiter)
		})
	}
}

func TestReconnectsInEitherOrderChangeNothing(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		holder, waiter := d.contend(d.ctx)
		queue := d.nodes()
		for _, order := range [][]*client{{d.a, d.b}, {d.b, d.a}} {
			d.a.disconnect()
			d.b.disconnect()
			for _, c := range order {
				c.link.Heal()
				c.awaitState(session.Connected)
			}
			require.NoError(t, holder.Err())
			require.Equal(t, queue, d.nodes())
		}
		d.handOver(holder, waiter)
	})
}
