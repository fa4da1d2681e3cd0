// Package once runs a job once per tick, however many hosts start it.
//
// A mutex alone does not do that: hosts that start a few seconds apart each get the
// lock in turn. Here the first caller stores a claim on the tick, which outlives its
// session, and the others have nothing to do. Runs never overlap.
//
// [Cron] with [Job.Run] needs no other scheduler. [New] with [Job.Do] or [Job.Func] is for
// one that is there already, such as crontab or a Kubernetes CronJob.
//
// A host whose clock is off from the ensemble's by over half a period, or five minutes, goes
// by the ensemble's. After a stall, only the newest tick runs.
package once

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/internal/tick"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

// ErrClaimed means that another call has claimed this tick, so there is nothing to do.
var ErrClaimed = errors.New("this tick is already claimed")

// Job names a periodic job. It is safe for concurrent use.
type Job struct {
	engine   *queue.Engine
	request  queue.Request
	schedule tick.Schedule // nil for a job from New
	spec     string
	period   time.Duration // 0 for a cron line
	zone     *time.Location
	retry    bool
	onError  func(error)
	now      func() time.Time
}

// New returns the job at path, which runs once in each period. It does no I/O, and leaves a bad
// argument for the first call to report. The path is also the job's mutex, and keeps one small node for good.
//
// Ticks count from the Unix epoch. Each firing of a regular schedule runs once, at any time of
// the tick, even if it comes up to a twelfth of the period early, as on a day of 23 hours.
// For a monthly schedule the period is 30 days. Calls that come more often run once in each tick.
func New(s *session.Session, path string, period time.Duration, options ...recipes.Option) *Job {
	j := newJob(s, path, options)
	j.period = period
	if err := tick.CheckPeriod(period); err != nil && j.request.Err == nil {
		j.request.Err = fmt.Errorf("%w: %w", recipes.ErrInvalidArgument, err)
	}
	return j
}

// Cron is [New] for a job whose ticks are the instants of a schedule, in robfig/cron's standard
// syntax: "30 3 * * mon-fri", "@daily", "@every 10m". Times are in UTC unless the spec starts
// with a zone, as in "CRON_TZ=Europe/London 0 0 * * *". "@every" counts from the Unix epoch.
//
// When the clocks change, a time that is skipped runs at the change, and one that is repeated runs
// the first time. A spec that names every hour just follows the clock.
func Cron(s *session.Session, path, spec string, options ...recipes.Option) *Job {
	j := newJob(s, path, options)
	j.spec = strings.Join(strings.Fields(spec), " ")
	var err error
	j.schedule, j.zone, err = tick.Parse(spec)
	if err != nil && j.request.Err == nil {
		j.request.Err = fmt.Errorf("%w: the schedule %.120q: %w", recipes.ErrInvalidArgument, spec, err)
	}
	if every, regular := j.schedule.(tick.Every); regular {
		j.period = time.Duration(every)
	}
	return j
}

func newJob(s *session.Session, path string, options []recipes.Option) *Job {
	set := queue.Apply(options)
	j := &Job{
		engine: (*queue.Engine)(s), request: queue.NewRequest(queue.JobRecipe, path, queue.Exclusive, options),
		zone: time.UTC, retry: set.Retry, onError: set.OnError, now: time.Now,
	}
	if j.onError == nil {
		j.onError = func(err error) { j.engine.Supervisor().Report("job failed", path, err) }
	}
	return j
}

// WithRetry gives a job fail-over. The other callers of a tick wait for the outcome of its run, and
// if that fails, loses the lock or crashes, the next takes over. So does a later call in the same
// tick. The job must then be safe to repeat. By default a tick runs at most once.
func WithRetry() recipes.Option { return func(o *queue.Options) { o.Retry = true } }

// WithErrorHandler receives the errors of [Job.Run] and [Job.Func]. They otherwise go to the
// session's logger, or without one to slog.Default.
func WithErrorHandler(handle func(error)) recipes.Option {
	return func(o *queue.Options) { o.OnError = handle }
}

// Do claims the current tick and runs fn, as mutex.Mutex.Do would, or returns [ErrClaimed].
// If an earlier tick is still running, Do waits for it, or until this tick is claimed.
func (j *Job) Do(ctx context.Context, fn func(context.Context, *recipes.Hold) error) error {
	return j.call(j.schedule, j.now()).do(ctx, fn)
}

// Rerun runs the latest tick again, as its next attempt, however it ended. Later ticks come
// as they would have. It returns [ErrNeverRun], or recipes.ErrBusy while the job is running.
func (j *Job) Rerun(ctx context.Context, fn func(context.Context, *recipes.Hold) error) error {
	c := j.call(j.schedule, j.now())
	c.again = true
	return c.do(ctx, fn)
}

// Func wraps fn for a scheduler that calls a plain func, such as robfig/cron or a ticker
// loop. A failure goes to the handler of [WithErrorHandler].
func (j *Job) Func(ctx context.Context, fn func(context.Context) error) func() {
	return func() {
		c := j.call(j.schedule, j.now())
		err := c.do(ctx, func(ctx context.Context, _ *recipes.Hold) error { return fn(ctx) })
		if c.failed(err) {
			j.onError(err)
		}
	}
}

type callKey struct{}

// TickOf returns the tick that is being run, given the context of a job's function or one derived
// from it: the scheduled instant in the schedule's zone, or for a job from [New] the start of
// the period. For any other context it returns the zero time.
func TickOf(ctx context.Context) time.Time {
	if c, running := ctx.Value(callKey{}).(*call); running {
		return c.tick.In(c.zone)
	}
	return time.Time{}
}
