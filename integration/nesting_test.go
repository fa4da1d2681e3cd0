package integration

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/multilock"
)

func TestWorkersInsideOneHoldLoseNoUpdate(t *testing.T) {
	s := begin(t)
	a := s.client()
	m, both := a.mutexAt(s.sub(0)), multilock.New(a.Session, []multilock.Member{multilock.Exclusive(s.sub(0)), multilock.Shared(s.sub(1))})
	count := 0
	add := func(context.Context, *recipes.Hold) error {
		seen := count
		time.Sleep(time.Millisecond) // the work
		count = seen + 1
		return nil
	}
	ways := []func(context.Context) error{
		func(ctx context.Context) error { return m.Do(ctx, add) },
		func(ctx context.Context) error {
			return m.Do(ctx, func(ctx context.Context, _ *recipes.Hold) error { return m.Do(ctx, add) })
		},
		func(ctx context.Context) error {
			return a.rw().RDo(ctx, func(ctx context.Context, _ *recipes.Hold) error { return m.Do(ctx, add) })
		},
		func(ctx context.Context) error {
			return both.Do(ctx, func(ctx context.Context, _ *multilock.Hold) error { return add(ctx, nil) })
		},
	}
	require.NoError(t, m.Do(s.ctx, func(ctx context.Context, _ *recipes.Hold) error {
		workers, ctx := errgroup.WithContext(ctx)
		for i := range 40 {
			workers.Go(func() error { return ways[i%len(ways)](ctx) })
		}
		return workers.Wait()
	}))
	require.Equal(t, 40, count)
	s.awaitNothingLeft()
}

func TestNestedHoldKeepsItsSiblingsOutUntilAllInsideItAreUnlocked(t *testing.T) {
	s := begin(t)
	a := s.client()
	l := a.rw()
	outer := s.hold(l.Lock)
	ctx := outer.Context()
	first := must(ctx, t, l.Lock)
	deeper := must(first.Context(), t, l.RLock)
	refused(ctx, t, l.TryRLock, recipes.ErrBusy)
	refused(ctx, t, a.mutex(recipes.WithMaxWait(50*time.Millisecond)).Lock, recipes.ErrBusy)
	writer, reader := testkit.Go(ctx, l.Lock), testkit.Go(ctx, l.RLock)
	testkit.Receive(t, deeper.Contended())
	reader.Waits(t)

	s.unlock(first)
	reads := []*recipes.Hold{deeper, reader.Succeeds(t), must(ctx, t, l.RLock)} // none behind the writer that waits
	writer.Waits(t)
	s.unlock(reads...)
	s.unlock(writer.Succeeds(t), outer)
	s.awaitNothingLeft()
}

func TestWaitToNestEndsWithTheEnclosingHoldOrJoinsTheQueue(t *testing.T) {
	s := begin(t)
	m := s.client().mutex()
	outer := s.hold(m.Lock)
	inner := must(outer.Context(), t, m.Lock)
	bound, detached := testkit.Go(outer.Context(), m.Lock), testkit.Go(context.WithoutCancel(outer.Context()), m.Lock)
	detached.Waits(t)
	s.unlock(outer)
	bound.Fails(t, recipes.ErrNotHeld)
	s.awaitNodes(2)
	s.unlock(inner)

	outer = detached.Succeeds(t)
	must(outer.Context(), t, m.Lock)
	detached = testkit.Go(context.WithoutCancel(outer.Context()), m.Lock)
	detached.Waits(t)
	s.delete(outer.Node())
	detached.Fails(t, recipes.ErrLost)
}

func TestLossStopsFailingOtherPathsOnceTheHoldIsUnlocked(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		m := d.a.mutexAt(testkit.Path(t))
		lost := d.hold(m.Lock)
		d.a.expire()
		detached := context.WithoutCancel(lost.Context())
		refused(detached, t, d.call(d.a), recipes.ErrLost)
		require.ErrorIs(t, lost.Unlock(), recipes.ErrLost)
		refused(detached, t, m.Lock, recipes.ErrLost)
		d.finish(must(detached, t, d.call(d.a)))
	})
}
