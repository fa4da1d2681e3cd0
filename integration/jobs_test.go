package integration

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/once"
)

func nextTick(period time.Duration) time.Time { return time.Now().Truncate(period).Add(period) }

func TestHostsThatRunAScheduleRunEachTickOnceFromTheNext(t *testing.T) {
	t.Parallel()
	const period = 2 * time.Second
	for name, job := range map[string]func(*client, recipes.Option) *once.Job{
		"Cron": func(c *client, o recipes.Option) *once.Job { return once.Cron(c.Session, c.scene.path, "@every 2s", o) },
		"New":  func(c *client, o recipes.Option) *once.Job { return c.job(period, o) },
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			hosts := []*client{s.client(), s.client(), s.client()}
			ticks, failures := make(chan time.Time, 100), make(chan error, 100)
			ctx, stop := s.cancellable()
			started := time.Now()
			var runs []*testkit.Pending[any]
			for _, host := range hosts {
				runs = append(runs, start(ctx, func(ctx context.Context) error {
					return job(host, once.WithErrorHandler(func(err error) { failures <- err })).Run(ctx, func(ctx context.Context, h *recipes.Hold) error {
						assert.Equal(t, once.TickOf(ctx), once.TickOf(h.Context()))
						assert.False(t, once.TickOf(ctx).After(time.Now()))
						ticks <- once.TickOf(ctx)
						return errWork
					})
				}))
			}
			first := testkit.Receive(t, ticks)
			require.True(t, first.After(started) && first.Equal(first.Truncate(period)), first)
			for i := range time.Duration(3) {
				require.Equal(t, errWork, testkit.Receive(t, failures))
				require.Equal(t, first.Add((i+1)*period), testkit.Receive(t, ticks))
			}
			require.NoError(t, hosts[0].Close())
			runs[0].Fails(t, recipes.ErrClosed)
			stop()
			runs[1].Fails(t, context.Canceled)
			runs[2].Fails(t, context.Canceled)
		})
	}
}

func TestCronJobsTickIsItsInstantInItsZone(t *testing.T) {
	s := begin(t)
	job := once.Cron(s.client().Session, s.path, "CRON_TZ=Asia/Kathmandu 5 4 29 2 *")
	require.NoError(t, job.Do(s.ctx, func(ctx context.Context, _ *recipes.Hold) error {
		require.Equal(t, "Feb 29 04:05 +0545", once.TickOf(ctx).Format("Jan 2 15:04 -0700"))
		require.ErrorIs(t, job.Do(ctx, fail), once.ErrClaimed)
		return nil
	}))
	require.ErrorIs(t, job.Do(s.ctx, fail), once.ErrClaimed)
	require.Zero(t, once.TickOf(s.ctx))
	require.ErrorIs(t, once.Cron(s.client().Session, s.path, "nightly").Run(s.ctx, fail), recipes.ErrInvalidArgument)
}

func TestHostThatIsCutOffIntoTheNextTickNeitherRunsNorSpoilsIt(t *testing.T) {
	s := begin(t)
	const period = 3 * time.Second
	a, b := s.client(), s.client()
	b.disconnect()
	awaitTime(nextTick(period).Add(period / 4))
	firing := time.Now()
	late := start(s.ctx, func(ctx context.Context) error { return b.job(period).Do(ctx, fail) })
	require.NoError(t, a.job(period).Do(s.ctx, succeed))

	awaitTime(firing.Add(period))
	b.link.Heal()
	late.Fails(t, once.ErrClaimed)
	require.NoError(t, a.job(period).Do(s.ctx, succeed))
}

func TestRunThatSucceedsDuringAnOutageIsNotRetried(t *testing.T) {
	t.Parallel()
	for _, cancelled := range []bool{false, true} {
		t.Run(fmt.Sprint("cancelled ", cancelled), func(t *testing.T) {
			s := begin(t)
			a := s.client()
			ctx, cancel := s.cancellable()
			var standby *testkit.Pending[any]
			returned := make(chan struct{})
			run := start(ctx, func(ctx context.Context) error {
				return a.job(forever, once.WithRetry()).Do(ctx, func(context.Context, *recipes.Hold) error {
					defer close(returned)
					standby = enqueue(s.ctx, s, func(ctx context.Context) (any, error) {
						return nil, s.client().job(forever, once.WithRetry()).Do(ctx, fail)
					})
					a.disconnect()
					return nil
				})
			})
			testkit.Receive(t, returned)
			if cancelled {
				cancel()
			}
			awaitTime(time.Now().Add(roomy / 8)) // longer than Unlock waits
			a.link.Heal()
			run.Succeeds(t)
			standby.Fails(t, once.ErrClaimed)
			s.awaitNodes(0)
		})
	}
}

func TestWithRetryOthersAwaitTheOutcomeAndOneTakesOver(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*client, chan<- error){
		"failed":  func(_ *client, result chan<- error) { result <- errWork },
		"crashed": func(c *client, _ chan<- error) { c.link.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			a := s.client(withShort)
			_, started, result := s.launch(s.ctx, a.job(forever, once.WithRetry()))
			testkit.Receive(t, started)
			var others []*testkit.Pending[any]
			for range 2 {
				job := s.client().job(forever, once.WithRetry())
				others = append(others, enqueue(s.ctx, s, func(ctx context.Context) (any, error) { return nil, job.Do(ctx, succeed) }))
			}
			others[0].Waits(t)
			end(a, result)
			others[0].Succeeds(t)
			others[1].Fails(t, once.ErrClaimed)
		})
	}
}

func TestAfterARunHasStalledOnlyTheNewestTickRuns(t *testing.T) {
	s := begin(t)
	job := s.client().job(brief)
	stalled, started, result := s.launch(s.ctx, job)
	testkit.Receive(t, started)
	var runs atomic.Int64
	var resumed time.Time
	var firings []*testkit.Pending[any]
	for range 10 {
		awaitTime(time.Now().Add(brief))
		firings = append(firings, start(s.ctx, func(ctx context.Context) error {
			return job.Do(ctx, func(ctx context.Context, _ *recipes.Hold) error {
				assert.True(t, once.TickOf(ctx).After(resumed.Add(-2*brief)), "a stale tick ran")
				runs.Add(1)
				return nil
			})
		}))
	}
	s.awaitNodes(11)
	awaitTime(time.Now().Add(brief))
	resumed = time.Now()
	result <- nil
	stalled.Succeeds(t)
	for _, firing := range firings {
		if _, err := firing.Result(); err != nil {
			require.ErrorIs(t, err, once.ErrClaimed)
		}
	}
	require.EqualValues(t, 1, runs.Load())
}

func TestCallBetweenFiringsIsRecordedAndChangesNothingElse(t *testing.T) {
	s := begin(t)
	const period = 6 * time.Second
	job := s.client().job(period)
	awaitTime(nextTick(period))
	require.NoError(t, job.Do(s.ctx, succeed))
	run := must(s.ctx, t, job.Last)
	awaitTime(run.Started.Add(period / 6))
	for range 2 {
		require.ErrorIs(t, job.Do(s.ctx, fail), once.ErrClaimed)
	}
	require.EqualValues(t, 2, s.stat(s.path+"/once").Version, "the outcome, and one record")
	data, _, err := s.witness.Get(s.path + "/once")
	require.NoError(t, err)
	require.Contains(t, string(data), `"frequent":true`)
	require.True(t, run.Ended.Equal(must(s.ctx, t, job.Last).Ended))
}

func TestClaimOfTheFirstReleaseIsHonoured(t *testing.T) {
	s := begin(t)
	s.create(s.path + "/once")
	now := time.Now().UTC().Format(time.RFC3339Nano)
	_, err := s.witness.Set(s.path+"/once", []byte(`{"v":1,"tick":"1970-01-01T00:00:00Z","state":"succeeded","attempt":1,"node":"n","id":"a","host":"h","pid":7,"started":"`+now+`"}`), -1)
	require.NoError(t, err)
	a := s.client()
	require.ErrorIs(t, a.job(forever).Do(s.ctx, fail), once.ErrClaimed)
	require.ErrorIs(t, once.Cron(a.Session, s.path, "0 0 29 2 *").Do(s.ctx, fail), once.ErrClaimed)
	awaitTime(time.Now().Add(2 * brief))
	require.NoError(t, a.job(brief).Do(s.ctx, succeed))
}

type lines chan string

func (l lines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

// It runs by itself, since it replaces the process's logger.
func TestFailureWithNoHandlerAndNoLoggerGoesToSlog(t *testing.T) {
	s := beginOn(t, ensemble)
	logged := make(lines, 10)
	defer slog.SetDefault(slog.Default())
	defer log.SetOutput(log.Writer())
	slog.SetDefault(slog.New(slog.NewTextHandler(logged, nil)))
	a := s.client()
	a.job(forever).Func(s.ctx, func(context.Context) error { return errors.Join(errWork, once.ErrClaimed) })()
	require.Contains(t, testkit.Receive(t, logged), errWork.Error())
	once.New(a.Session, "no/slash", forever).Func(s.ctx, func(context.Context) error { return nil })()
	require.Contains(t, testkit.Receive(t, logged), "start with a slash")
}
