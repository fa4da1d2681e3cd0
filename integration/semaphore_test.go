package integration

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/internal/wire"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/semaphore"
)

func (c *client) semaphore(n int) *semaphore.Semaphore {
	return semaphore.New(c.Session, c.scene.path, n)
}

func leases(s *semaphore.Semaphore, count int) lockFunc {
	return func(ctx context.Context) (*recipes.Hold, error) { return s.Acquire(ctx, count) }
}

func tryLeases(s *semaphore.Semaphore, count int) lockFunc {
	return func(ctx context.Context) (*recipes.Hold, error) { return s.TryAcquire(ctx, count) }
}

func TestSemaphoreGivesOutItsLeasesAllOrNone(t *testing.T) {
	s := begin(t)
	a, b := s.client().semaphore(3), s.client().semaphore(3)
	two := s.hold(leases(a, 2))
	refused(s.ctx, t, tryLeases(b, 2), recipes.ErrBusy)
	require.Len(t, s.nodes(), 2)
	one := s.hold(tryLeases(b, 1))
	refused(two.Context(), t, tryLeases(a, 1), recipes.ErrBusy) // no re-entry

	s.unlock(two, one)
	all := s.hold(tryLeases(a, 3))
	require.Greater(t, all.Token(), one.Token())
	s.unlock(all)
	s.awaitNothingLeft()
}

func TestSmallRequestsDoNotPassALargeOne(t *testing.T) {
	s := begin(t)
	first := s.hold(leases(s.client().semaphore(3), 1))
	large := testkit.Go(s.ctx, leases(s.client().semaphore(3), 3))
	s.awaitNodes(5) // four leases and the gate
	late := s.client().semaphore(3)
	refused(s.ctx, t, tryLeases(late, 1), recipes.ErrBusy)
	small := s.enqueue(leases(late, 1))

	s.unlock(first)
	h := large.Succeeds(t)
	small.Waits(t)
	s.unlock(h)
	s.unlock(small.Succeeds(t))
	s.awaitNothingLeft()
}

func TestCancelledRequestReturnsTheLeasesThatItHadGathered(t *testing.T) {
	s := begin(t)
	sem := s.client().semaphore(3)
	first := s.hold(leases(sem, 1))
	ctx, cancel := s.cancellable()
	large := testkit.Go(ctx, leases(sem, 3))
	s.awaitNodes(5)
	cancel()
	large.Fails(t, context.Canceled)
	s.unlock(s.hold(tryLeases(sem, 2)), first)
	s.awaitNothingLeft()
}

func TestClientsThatDisagreeOnTheNumberOfLeasesGetAnError(t *testing.T) {
	s := begin(t)
	h := s.hold(leases(s.client().semaphore(2), 1))
	other := s.client().semaphore(5)
	refused(s.ctx, t, leases(other, 1), semaphore.ErrMismatch)
	require.Len(t, s.nodes(), 1)
	s.unlock(h)
	s.unlock(s.hold(leases(other, 5)))
}

func TestMixedRequestsNeitherDeadlockNorExceedTheSemaphore(t *testing.T) {
	s := beginOn(t, ensemble)
	const capacity = 4
	sems := []*semaphore.Semaphore{s.client().semaphore(capacity), s.client().semaphore(capacity), s.client().semaphore(capacity)}
	var out atomic.Int64
	require.NoError(t, burst(12, func(i int) (err error) {
		for round := 0; round < 4 && err == nil; round++ {
			count := 1 + (i+round)%capacity
			err = sems[i%len(sems)].Do(s.ctx, count, func(context.Context, *recipes.Hold) error {
				assert.LessOrEqual(t, out.Add(int64(count)), int64(capacity))
				time.Sleep(5 * time.Millisecond) // the work
				out.Add(-int64(count))
				return nil
			})
		}
		return err
	}))
	s.awaitNothingLeft()
}

func TestOfSimultaneousTriesExactlyAsManyWinAsFit(t *testing.T) {
	s := begin(t)
	clients := []*client{s.client(), s.client(), s.client()}
	for _, c := range []struct{ capacity, count, tries int }{{2, 2, 2}, {4, 2, 3}, {5, 2, 6}, {6, 3, 2}, {3, 1, 9}} {
		for range 5 {
			won := make(chan *recipes.Hold, c.tries)
			require.NoError(t, burst(c.tries, func(i int) error {
				h, err := clients[i%len(clients)].semaphore(c.capacity).TryAcquire(s.ctx, c.count)
				if err == nil {
					won <- h
				} else if !errors.Is(err, recipes.ErrBusy) {
					return err
				}
				return nil
			}))
			require.Len(t, won, c.capacity/c.count, "%+v", c)
			for range len(won) {
				s.unlock(<-won)
			}
		}
	}
	s.awaitNothingLeft()
}

func TestTryGivesUpOnAGateThatDoesNotMove(t *testing.T) {
	s := begin(t)
	s.hold(s.client().mutexAt(s.path + "/locks").Lock)
	refused(s.ctx, t, tryLeases(s.client(withShort).semaphore(2), 2), recipes.ErrBusy)
	s.awaitNodes(1)
}

func TestPermitsPassInMemoryAmongCallersWhoCameTogether(t *testing.T) {
	s := begin(t)
	a := s.countingClient()
	pool := semaphore.New(a.Session, s.path, 2)
	var inside atomic.Int32
	var callers sync.WaitGroup
	for range 60 {
		callers.Go(func() {
			assert.NoError(t, pool.Do(s.ctx, 1, func(context.Context, *recipes.Hold) error {
				defer inside.Add(-1)
				assert.LessOrEqual(t, inside.Add(1), int32(2))
				time.Sleep(time.Millisecond)
				return nil
			}))
		})
	}
	callers.Wait()
	require.Less(t, a.changes(wire.OpDelete), 40)
	s.awaitNodes(0)
}

func TestAPermitIsNotPassedToACallerWhoCameAfterARival(t *testing.T) {
	s := begin(t)
	one := func(c *client) lockFunc {
		return func(ctx context.Context) (*recipes.Hold, error) {
			return semaphore.New(c.Session, s.path, 1).Acquire(ctx, 1)
		}
	}
	a := s.client()
	first := s.hold(one(a))
	rival := testkit.Go(s.ctx, one(s.client()))
	s.awaitNodes(3)
	awaitTime(time.Now().Add(20 * time.Millisecond))
	late := s.enqueue(one(a))
	s.unlock(first)
	h := rival.Succeeds(t)
	late.Waits(t)
	s.unlock(h)
	late.Succeeds(t)
}

// Acquire waits for its gate node to go, and in an outage that takes T/10.
func TestAPermitThatIsLostBeforeAcquireReturnsIsNotHandedOut(t *testing.T) {
	s := begin(t)
	a := s.client()
	first, err := semaphore.New(s.client().Session, s.path, 1).Acquire(s.ctx, 1)
	require.NoError(t, err)
	pending := testkit.Go(s.ctx, func(ctx context.Context) (*recipes.Hold, error) {
		return semaphore.New(a.Session, s.path, 1).Acquire(ctx, 1)
	})
	s.awaitNodes(3)
	a.meter.beforeWrite(1, func() { assert.NoError(t, a.link.Expire()) }) // the gate's delete
	s.unlock(first)
	h := pending.Succeeds(t)
	require.NoError(t, h.Err())
	s.unlock(h)
}
