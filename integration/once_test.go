package integration

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/once"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

const (
	// forever is a period whose tick no test sees the end of.
	forever = 100 * 365 * 24 * time.Hour
	brief   = 200 * time.Millisecond
)

func (c *client) job(period time.Duration, options ...recipes.Option) *once.Job {
	return once.New(c.Session, c.scene.path, period, options...)
}

// launch starts a run of job that lasts until the test sends its result, or its context ends.
func (s *scene) launch(ctx context.Context, job *once.Job) (call *testkit.Pending[any], started <-chan *recipes.Hold, result chan<- error) {
	holds, results := make(chan *recipes.Hold, 1), make(chan error, 1)
	return start(ctx, func(ctx context.Context) error {
		return job.Do(ctx, func(ctx context.Context, h *recipes.Hold) error {
			holds <- h
			select {
			case err := <-results:
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	}), holds, results
}

func (s *scene) awaitRunState(job *once.Job, state once.State) (run once.Run) {
	s.t.Helper()
	testkit.Until(s.t, "the run is "+string(state), func() bool {
		run, _ = job.Last(s.ctx) // there may be none yet
		return run.State == state
	})
	return run
}

// awaitNextTick waits until both the host and the ensemble are past a brief job's last tick.
func (s *scene) awaitNextTick(job *once.Job) {
	s.t.Helper()
	awaitTime(must(s.ctx, s.t, job.Last).Tick.Add(2 * brief))
}

func TestHostsThatStartApartRunATickOnce(t *testing.T) {
	s := begin(t)
	_, err := s.client().job(forever).Last(s.ctx)
	require.ErrorIs(t, err, once.ErrNeverRun)
	for i := range 5 {
		host := s.client(session.WithID(fmt.Sprint("host ", i)))
		if i == 0 {
			require.NoError(t, host.job(forever).Do(s.ctx, succeed))
		} else {
			require.ErrorIs(t, host.job(forever, once.WithRetry()).Do(s.ctx, fail), once.ErrClaimed)
		}
		require.NoError(t, host.Close())
	}

	run := must(s.ctx, t, s.client().job(forever).Last)
	name, err := os.Hostname()
	require.NoError(t, err)
	require.WithinRange(t, run.Ended, run.Started, time.Now().Add(time.Minute))
	require.Equal(t, once.Run{
		Tick: time.Unix(0, 0).UTC(), State: once.Succeeded, Attempt: 1, ID: "host 0", Host: name, PID: os.Getpid(), Started: run.Started, Ended: run.Ended,
	}, run)
}

func TestCallersThatStartTogetherReturnWhileOneRuns(t *testing.T) {
	s := begin(t)
	jobs := []*once.Job{s.client().job(forever), s.client().job(forever), s.client().job(forever, recipes.WithMaxWait(roomy))}
	const callers = 12
	var runs, told atomic.Int64
	othersReturned := make(chan struct{})
	all := start(s.ctx, func(ctx context.Context) error {
		return burst(callers, func(i int) error {
			err := jobs[i%len(jobs)].Do(ctx, func(context.Context, *recipes.Hold) error {
				runs.Add(1)
				<-othersReturned
				return nil
			})
			if errors.Is(err, once.ErrClaimed) {
				told.Add(1)
				return nil
			}
			return err
		})
	})
	testkit.Until(t, "the others have returned", func() bool { return told.Load() == callers-1 })
	close(othersReturned)
	all.Succeeds(t)
	require.EqualValues(t, 1, runs.Load())
	require.Empty(t, s.nodes())
}

func TestTryOnARunningTickIsClaimedAndNotBusy(t *testing.T) {
	s := begin(t)
	_, started, _ := s.launch(s.ctx, s.client().job(forever))
	testkit.Receive(t, started)
	job := s.client().job(forever, recipes.WithMaxWait(0), once.WithRetry())
	require.ErrorIs(t, job.Do(s.ctx, fail), once.ErrClaimed)
	require.Equal(t, once.Running, must(s.ctx, t, job.Last).State)
}

func TestNextTickWaitsForTheRunBeforeIt(t *testing.T) {
	s := begin(t)
	job, b := s.client().job(brief), s.client()
	first, started, result := s.launch(s.ctx, job)
	testkit.Receive(t, started)
	s.awaitNextTick(job)
	require.ErrorIs(t, b.job(brief, recipes.WithMaxWait(0)).Do(s.ctx, fail), recipes.ErrBusy)

	ctx, cancel := s.cancellable()
	quitter, _, _ := s.launch(ctx, b.job(brief))
	s.awaitNodes(2)
	cancel()
	quitter.Fails(t, context.Canceled)
	s.awaitNodes(1)

	second := enqueue(s.ctx, s, func(ctx context.Context) (any, error) { return nil, b.job(brief).Do(ctx, fail) })
	b.expire()
	s.awaitNodes(2)
	second.Waits(t)
	result <- nil
	first.Succeeds(t)
	second.Fails(t, errWork)
}

func TestJobKeepsOneNodeHoweverManyTicksPass(t *testing.T) {
	s := begin(t)
	job := s.client().job(brief)
	for range 5 {
		require.NoError(t, job.Do(s.ctx, succeed))
		s.awaitNextTick(job)
	}
	require.Equal(t, []string{"once"}, s.witness.Nodes(s.path))
	require.Empty(t, s.witness.Nodes(s.path+"/once"))
}

type exitError struct{ error }

func (exitError) ExitCode() int { return 3 }

func TestTickThatEndedBadlyRunsAgainOnlyWithRetry(t *testing.T) {
	t.Parallel()
	for state, end := range map[once.State]func(*client, *recipes.Hold, chan<- error){
		once.Failed:  func(_ *client, _ *recipes.Hold, result chan<- error) { result <- errWork },
		once.Lost:    func(c *client, h *recipes.Hold, _ chan<- error) { c.scene.delete(h.Node()) },
		once.Crashed: func(c *client, _ *recipes.Hold, _ chan<- error) { c.link.Close() },
	} {
		t.Run(string(state), func(t *testing.T) {
			s := begin(t)
			a, b := s.client(withShort), s.client()
			call, started, result := s.launch(s.ctx, a.job(forever))
			end(a, testkit.Receive(t, started), result)
			call.Fails(t, map[bool]error{true: errWork, false: recipes.ErrLost}[state == once.Failed])
			s.awaitRunState(b.job(forever), state)

			require.ErrorIs(t, b.job(forever).Do(s.ctx, fail), once.ErrClaimed)
			require.NoError(t, b.job(forever, once.WithRetry()).Do(s.ctx, succeed))
			require.Equal(t, 2, s.awaitRunState(b.job(forever), once.Succeeded).Attempt)
		})
	}
}

func TestFailureIsRecordedWithItsExitCodeButNotItsText(t *testing.T) {
	s := begin(t)
	job := s.client().job(forever, once.WithRetry())
	require.Panics(t, func() { _ = job.Do(s.ctx, func(context.Context, *recipes.Hold) error { panic("boom") }) })
	s.awaitRunState(job, once.Failed)

	failure := exitError{errors.New(password)}
	require.Equal(t, failure, job.Do(s.ctx, func(context.Context, *recipes.Hold) error { return failure }))
	require.Equal(t, 3, s.awaitRunState(job, once.Failed).ExitCode)
	data, _, err := s.witness.Get(s.path + "/once")
	require.NoError(t, err)
	require.NotContains(t, string(data), password)
}

func TestClaimWhoseReplyIsLostStillRunsExactlyOnce(t *testing.T) {
	s := begin(t)
	a := s.client()
	job := a.job(brief)
	// The first claim is a create, after that of the lock's node. Later ones, and outcomes, set data.
	for _, losses := range [][]zktest.Request{{zktest.Create, zktest.Create, zktest.SetData}, {zktest.SetData, zktest.SetData}} {
		var lost <-chan struct{}
		for _, kind := range losses {
			lost = a.link.LoseReply(kind)
		}
		runs := 0
		require.NoError(t, job.Do(s.ctx, func(context.Context, *recipes.Hold) error {
			runs++
			return nil
		}))
		testkit.Receive(t, lost)
		require.Equal(t, 1, runs)
		require.Equal(t, 1, s.awaitRunState(job, once.Succeeded).Attempt)
		s.awaitNextTick(job)
	}
}

func TestCallCancelledWithItsClaimInFlightHandsTheTickBack(t *testing.T) {
	s := begin(t)
	a := s.slowClient()
	ctx, cancel := s.cancellable()
	writes := 0
	a.meter.setTrap(func(int) bool {
		if writes++; writes == 2 { // the lock's node, and then the claim
			cancel()
		}
		return writes == 2
	})
	require.ErrorIs(t, a.job(forever).Do(ctx, fail), context.Canceled)
	other := s.client().job(forever)
	testkit.Until(t, "another caller has run the tick", func() bool { return other.Do(s.ctx, succeed) == nil })
}

func TestFuncReportsFailuresButNotAClaimedTick(t *testing.T) {
	s := begin(t)
	var reported []error
	job := s.client().job(forever, once.WithErrorHandler(func(err error) { reported = append(reported, err) }))
	tick := job.Func(s.ctx, func(context.Context) error { return errWork })
	tick()
	tick()
	require.Equal(t, []error{errWork}, reported)
}

func TestForeignNodeInPlaceOfTheClaimIsLeftAlone(t *testing.T) {
	s := begin(t)
	s.create(s.path + "/once")
	require.ErrorIs(t, s.client().job(forever).Do(s.ctx, fail), recipes.ErrInvalidPath)
	require.Zero(t, s.stat(s.path+"/once").Version)
	require.Empty(t, s.nodes())
}
