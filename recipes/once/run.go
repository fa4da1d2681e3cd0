package once

import (
	"context"
	"errors"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/clock"
	"github.com/zkrecipes/zkrecipes/internal/tick"
	"github.com/zkrecipes/zkrecipes/recipes"
)

// longestNap bounds how late a firing is when the clock has been set, or the machine has slept.
const longestNap = 10 * time.Second

// Run calls [Job.Do] at each tick, starting with the next one. Run it on every host, and one of
// them runs each tick. A failure goes to the handler of [WithErrorHandler], and Run goes on.
//
// It returns when ctx ends, the session is closed or a hold around it is lost, and at once for a bad argument.
func (j *Job) Run(ctx context.Context, fn func(context.Context, *recipes.Hold) error) error {
	if j.request.Err != nil {
		return j.request.Err
	}
	schedule := j.schedule
	if schedule == nil {
		schedule = tick.Every(j.period)
	}
	awake, wake := context.WithCancel(ctx)
	defer wake()
	defer context.AfterFunc(j.engine.Supervisor().Context(), wake)()
	var skew time.Duration
	for handled := j.now().Round(0); ; {
		if err := j.engine.Ended(ctx); err != nil {
			return err
		}
		now := j.now().Round(0).Add(skew)
		if now.Before(handled) { // the clock has gone back
			handled = now
		}
		if wait := schedule.Next(handled).Sub(now); wait > 0 {
			clock.Sleep(awake, min(wait, longestNap))
			continue
		}
		c := j.call(schedule, now)
		c.reportsSkew = true
		err := c.do(ctx, fn)
		if wrong, is := errors.AsType[wrongClock](err); is {
			skew += time.Duration(wrong)
			continue
		}
		handled = now
		// The end of Run is no failure, but what the function says of it may be.
		if ended := j.engine.Ended(ctx); c.failed(err) && (ended == nil || c.ran && !errors.Is(ended, err)) {
			j.onError(err)
		}
	}
}

// wrongClock tells Run what to add to the host's clock, which has fired at the wrong time.
type wrongClock time.Duration

func (w wrongClock) Error() string { return "the host's clock is off by " + time.Duration(w).String() }
