package integration

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
)

func TestReentryNeedsNoNetwork(t *testing.T) {
	s := begin(t)
	a := s.client()
	outer := s.hold(a.mutex().Lock)
	derived, cancel := context.WithCancel(outer.Context())
	defer cancel()

	a.link.Drop()
	for _, lock := range []lockFunc{a.mutex().Lock, a.mutex().TryLock, mutex.New(a.Session, s.path+"/").Lock} {
		inner := must(derived, t, lock)
		require.Equal(t, outer.Token(), inner.Token())
		s.unlock(inner)
	}
	a.link.Heal()
	s.unlock(outer)
}

func TestLockIsFreeOnlyWhenAllNestedHoldsAreUnlocked(t *testing.T) {
	s := begin(t)
	m, rival := s.client().mutex(), s.client().mutex()
	for _, order := range [][3]int{{0, 1, 2}, {2, 1, 0}, {1, 0, 2}, {0, 2, 1}} {
		holds := []*recipes.Hold{s.hold(m.Lock)}
		for i := range 2 {
			holds = append(holds, must(holds[i].Context(), t, m.Lock))
		}
		for _, i := range order {
			refused(s.ctx, t, rival.TryLock, recipes.ErrBusy)
			require.NoError(t, holds[i].Context().Err())
			s.unlock(holds[i])
		}
		require.Empty(t, s.nodes())
	}
}

func TestReentryPassesThroughAHoldOnAnotherPath(t *testing.T) {
	s := begin(t)
	a := s.client()
	outer := s.hold(a.mutexAt(s.sub(1)).Lock)
	between := must(outer.Context(), t, a.mutexAt(s.sub(2)).Lock)
	inner := must(between.Context(), t, a.mutexAt(s.sub(1)).TryLock)
	require.Equal(t, []string{inner.Node(), between.Node()}, s.nodes())
	s.unlock(inner, between, outer)
}

func TestOnlyALiveHoldsContextOnTheSameSessionReenters(t *testing.T) {
	s := begin(t)
	a := s.client()
	spent := s.hold(a.mutex().Lock)
	s.unlock(spent)
	h := s.hold(a.mutex().Lock)

	refused(s.ctx, t, a.mutex().TryLock, recipes.ErrBusy)
	refused(h.Context(), t, s.client().mutex().TryLock, recipes.ErrBusy)
	refused(context.WithoutCancel(spent.Context()), t, a.mutex().TryLock, recipes.ErrBusy)
	refused(spent.Context(), t, a.mutex().Lock, recipes.ErrNotHeld)

	neighbour := s.enqueue(a.mutex().Lock)
	neighbour.Waits(t)
	s.unlock(h)
	s.unlock(neighbour.Succeeds(t))
}

func TestReentryThroughALostHoldGetsErrLost(t *testing.T) {
	s := begin(t)
	m := s.client().mutex()
	h := s.hold(m.Lock)
	s.delete(h.Node())
	s.awaitEnd(h.Context(), recipes.ErrLost)
	refused(h.Context(), t, m.Lock, recipes.ErrLost)
	refused(context.WithoutCancel(h.Context()), t, m.Lock, recipes.ErrLost)
	require.Empty(t, s.nodes())
}
