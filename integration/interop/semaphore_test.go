package interop

import (
	"context"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/semaphore"
)

func ourLeases(count, of int) recipe {
	return func(t *testing.T, path string) contender {
		sem := semaphore.New(testkit.Open(t, connect), path, of)
		return holding(func(ctx context.Context) (*recipes.Hold, error) { return sem.Acquire(ctx, count) })
	}
}

func curatorsLeases(count, of int) recipe {
	return curator.recipe("InterProcessSemaphoreV2", strconv.Itoa(of), strconv.Itoa(count))
}

func TestSemaphoreOfOneIsAMutex(t *testing.T) {
	for _, p := range []pair{
		{"InterProcessSemaphoreV2", ourLeases(1, 1), curatorsLeases(1, 1)},
		{"InterProcessSemaphoreMutex", ourLeases(1, 1), curator.recipe("InterProcessSemaphoreMutex")},
	} {
		inBothOrders(t, p.name, p.ours, p.theirs, func(s scene, first, second contender) {
			require.False(s.t, s.overlap(s.path+"/leases", first, second, moment))
		})
	}
}

func TestSemaphoreCountsBothSidesLeases(t *testing.T) {
	inBothOrders(t, "two and two fit in four", ourLeases(2, 4), curatorsLeases(2, 4), func(s scene, first, second contender) {
		releaseFirst, releaseSecond := s.take(first), s.take(second)
		_, err := semaphore.New(testkit.Open(s.t, connect), s.path, 4).TryAcquire(s.ctx, 1)
		require.ErrorIs(s.t, err, recipes.ErrBusy)
		require.NoError(s.t, releaseFirst())
		require.NoError(s.t, releaseSecond())
		s.AwaitNodes(s.path+"/leases", 0)
	})
	inBothOrders(t, "two and two do not fit in three", ourLeases(2, 3), curatorsLeases(2, 3), func(s scene, first, second contender) {
		letGo := s.take(first)
		waiter := s.queue(second, s.path+"/leases", 4)
		waiter.Waits(s.t)
		require.NoError(s.t, letGo())
		require.NoError(s.t, waiter.Succeeds(s.t)())
		s.AwaitNodes(s.path+"/leases", 0)
	})
}

func TestSemaphoreServesBothSidesInOrder(t *testing.T) {
	inBothOrders(t, "behind a holder", ourLeases(1, 1), curatorsLeases(1, 1), func(s scene, first, second contender) {
		letGo := s.take(ourLeases(1, 1)(s.t, s.path))
		early := s.queue(first, s.path+"/locks", 1)
		late := s.queue(second, s.path+"/locks", 2)
		require.NoError(s.t, letGo())
		letGo = early.Succeeds(s.t)
		late.Waits(s.t)
		require.NoError(s.t, letGo())
		require.NoError(s.t, late.Succeeds(s.t)())
	})
}

func TestSemaphoreUnderMixedContention(t *testing.T) {
	const n = 4
	for name, c := range map[string]struct{ ours, theirs []int }{
		"one lease each":     {[]int{1, 1, 1, 1}, []int{1, 1, 1, 1}},
		"we take up to all":  {[]int{1, 2, 3, 4}, []int{1, 1, 1}},
		"hardly any waiting": {[]int{1}, []int{1}},
		// Curator queues again for each lease and keeps those it has, so a request for
		// more than the rest would deadlock with it, whoever made it.
		"both take several": {[]int{1, 2, 3}, []int{1, 1, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			var rivals []rival
			for _, count := range c.ours {
				rivals = append(rivals, rival{ourLeases(count, n)(t, s.path), int64(count)})
			}
			for _, count := range c.theirs {
				rivals = append(rivals, rival{curatorsLeases(count, n)(t, s.path), int64(count)})
			}
			s.contend(n, rivals...)
			s.AwaitNodes(s.path+"/leases", 0)
			s.AwaitNodes(s.path+"/locks", 0)
		})
	}
}
