package integration

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/recipes"
)

type key struct{}

var errWork = errors.New("the work failed")

func succeed(context.Context, *recipes.Hold) error { return nil }
func fail(context.Context, *recipes.Hold) error    { return errWork }

func TestHoldKeepsTheCallersValuesButNotItsDeadline(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		ctx, cancel := d.cancellable()
		holder := must(context.WithValue(ctx, key{}, "value"), t, d.call(d.a))
		cancel()
		_, bounded := holder.Context().Deadline()
		require.False(t, bounded)
		require.Equal(t, "value", holder.Context().Value(key{}))
		require.NoError(t, holder.Context().Err())
		d.finish(holder)
	})
}

func TestHoldEndsOnTheLossButNotTheUnlockOfAnEnclosingHold(t *testing.T) {
	s := begin(t)
	a := s.client()
	outer := s.hold(s.client().mutexAt(s.sub(1)).Lock)
	middle := must(outer.Context(), t, a.mutexAt(s.sub(2)).Lock)
	inner := must(middle.Context(), t, a.mutexAt(s.sub(3)).Lock)
	s.unlock(middle)
	require.NoError(t, inner.Context().Err())

	s.delete(outer.Node())
	s.awaitEnd(inner.Context(), recipes.ErrLost)
	require.ErrorIs(t, inner.Unlock(), recipes.ErrLost)
	require.Empty(t, s.nodes())
}

func TestWaitInsideAHoldEndsWhenThatIsLost(t *testing.T) {
	s := begin(t)
	a := s.client()
	blocker, outer := s.hold(s.client().mutexAt(s.sub(1)).Lock), s.hold(a.mutexAt(s.sub(2)).Lock)
	waiter := enqueue(outer.Context(), s, a.mutexAt(s.sub(1)).Lock)
	a.expire()
	waiter.Fails(t, recipes.ErrLost)
	s.unlock(blocker)
	s.awaitNothingLeft()
}

func TestDoKeepsTheLockAfterItsCallerCancels(t *testing.T) {
	s := begin(t)
	rival := s.client().mutex()
	ctx, cancel := s.cancellable()
	err := s.client().mutex().Do(ctx, func(ctx context.Context, h *recipes.Hold) error {
		cancel()
		s.awaitEnd(ctx, context.Canceled)
		require.NoError(t, h.Context().Err())
		refused(s.ctx, t, rival.TryLock, recipes.ErrBusy)
		return errWork
	})
	require.Equal(t, errWork, err)
	require.Empty(t, s.nodes())
}

func TestDoReentersWithTheContextThatItPasses(t *testing.T) {
	s := begin(t)
	l := s.client().rw()
	require.Equal(t, errWork, l.Do(s.ctx, func(ctx context.Context, _ *recipes.Hold) error { return l.RDo(ctx, fail) }))
}

func TestDoReleasesOnAPanic(t *testing.T) {
	s := begin(t)
	m := s.client().mutex()
	require.PanicsWithValue(t, "boom", func() {
		_ = m.Do(s.ctx, func(context.Context, *recipes.Hold) error { panic("boom") })
	})
	require.Empty(t, s.nodes())
}

func TestDoReportsALossWhateverTheWorkReturns(t *testing.T) {
	s := begin(t)
	m := s.client().mutex()
	for _, result := range []error{nil, errWork} {
		err := m.Do(s.ctx, func(ctx context.Context, h *recipes.Hold) error {
			s.delete(h.Node())
			s.awaitEnd(ctx, recipes.ErrLost)
			return result
		})
		require.ErrorIs(t, err, recipes.ErrLost)
		require.Equal(t, result != nil, errors.Is(err, errWork))
	}
}
