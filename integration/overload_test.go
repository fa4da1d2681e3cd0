package integration

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/barrier"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/recipes/once"
	"github.com/zkrecipes/zkrecipes/session"
)

// These run by themselves, since they load the machine. Rates under overload are measured in bench/.

// offer starts so many calls a second, for a while, each with this deadline, and counts those that succeed.
func offer(ctx context.Context, rate int, length, deadline time.Duration, call func(context.Context) error) (served, offered int) {
	var calls sync.WaitGroup
	var successes atomic.Int64
	for started := time.Now(); offered < rate*int(length/time.Second); offered++ {
		awaitTime(started.Add(time.Duration(offered) * time.Second / time.Duration(rate)))
		calls.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, deadline)
			defer cancel()
			if call(ctx) == nil {
				successes.Add(1)
			}
		})
	}
	calls.Wait()
	return int(successes.Load()), offered
}

func TestCallersOnASlowLinkGatherOnFewNodesAndAreServed(t *testing.T) {
	s := beginOn(t, ensemble)
	s.create(s.path)
	a := s.client()
	a.link.Delay(20 * time.Millisecond)
	served, offered := offer(s.ctx, 200, 3*time.Second, 500*time.Millisecond, func(ctx context.Context) error { return a.mutex().Do(ctx, succeed) })
	require.GreaterOrEqual(t, served, offered*95/100)
	s.awaitNodes(0)
}

func TestOverloadInStrictOrderFailsOnlyItsOwnCallsAndEndsWithThem(t *testing.T) {
	s := beginOn(t, ensemble)
	s.path += strings.Repeat("x", 3000) // 340 such nodes would fill the session
	a := s.client(session.WithStrictOrder())
	a.link.Delay(5 * time.Millisecond)
	goroutines := runtime.NumGoroutine()
	bystander := start(s.ctx, func(ctx context.Context) (err error) {
		for end := time.Now().Add(3 * time.Second); err == nil && time.Now().Before(end); {
			err = a.mutexAt(s.sub(0)).Do(ctx, succeed)
		}
		return err
	})
	served, _ := offer(s.ctx, 1000, 3*time.Second, 500*time.Millisecond, func(ctx context.Context) error {
		err := a.mutex().Do(ctx, succeed)
		assert.True(t, err == nil || errors.Is(err, context.DeadlineExceeded), err)
		return err
	})
	require.Positive(t, served)
	bystander.Succeeds(t)
	s.awaitNodes(0)
	testkit.Until(t, "the goroutines are gone", func() bool { return runtime.NumGoroutine() <= goroutines })
	require.Less(t, s.creates(s.path), 1500, "cancelled calls' creates were sent after all")
}

// creates is how many children an empty path has had, or 0 if it has gone.
func (s *scene) creates(path string) int {
	if stat := s.stat(path); stat != nil {
		return int(stat.Cversion / 2)
	}
	return 0
}

func TestCallCancelledInAnOutageNeverCreatesItsNode(t *testing.T) {
	s := begin(t)
	a := s.familiarClient()
	before := s.creates(s.path)
	a.disconnect()
	ctx, cancel := context.WithTimeout(s.ctx, 200*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, burst(20, func(int) error { return errorOf(a.election().Campaign)(ctx) }), context.DeadlineExceeded)
	a.link.Heal()
	s.unlock(s.hold(a.mutex().TryLock))
	require.Equal(t, before+1, s.creates(s.path))
}

func TestNoBurstCostsAHoldOrHidesADeletion(t *testing.T) {
	const callers = 4000 // the race detector allows about twice as many goroutines; bench/ has 10,000
	for name, call := range map[string]func(context.Context, *client) error{
		"mutex":     func(ctx context.Context, c *client) error { return c.mutex().Do(ctx, succeed) },
		"try":       func(ctx context.Context, c *client) error { return release(c.mutex().TryLock(ctx)) },
		"semaphore": func(ctx context.Context, c *client) error { return c.semaphore(8).Do(ctx, 1, succeed) },
		"try two":   func(ctx context.Context, c *client) error { return release(c.semaphore(8).TryAcquire(ctx, 2)) },
		"leader": func(ctx context.Context, c *client) error {
			return c.election().Run(ctx, func(context.Context, *leader.Term) error { return nil })
		},
		"job":     func(ctx context.Context, c *client) error { return c.job(forever).Do(ctx, succeed) },
		"barrier": func(ctx context.Context, c *client) error { return c.barrier().Wait(ctx) },
		"double barrier": func(ctx context.Context, c *client) error {
			member, err := barrier.NewDouble(c.Session, c.scene.path, callers).Enter(ctx)
			if err != nil {
				return err
			}
			return member.Leave(ctx)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := beginOn(t, ensemble)
			a := s.client(withShort)
			kept, deleted := s.hold(a.mutexAt(testkit.Path(t)).Lock), s.hold(a.mutexAt(testkit.Path(t)).Lock)
			ctx, cancel := context.WithTimeout(s.ctx, 3*time.Second)
			defer cancel()
			calls := start(ctx, func(ctx context.Context) error {
				return burst(callers, func(int) error {
					err := call(ctx, a)
					if ctx.Err() != nil || errors.Is(err, recipes.ErrBusy) || errors.Is(err, once.ErrClaimed) {
						return nil
					}
					return err
				})
			})
			s.delete(deleted.Node())
			s.awaitEnd(deleted.Context(), recipes.ErrLost)
			calls.Succeeds(t)
			s.awaitNodes(0)
			s.unlock(kept)
			require.Empty(t, a.meter.read().reconnects)
		})
	}
}

func release(h *recipes.Hold, err error) error {
	if err != nil {
		return err
	}
	return h.Unlock()
}
