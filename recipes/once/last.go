package once

import (
	"context"
	"errors"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/internal/tick"
)

// ErrNeverRun means that the job has no claim yet.
var ErrNeverRun = errors.New("the job has never run")

// State is how a tick's run ended, or that it has not. It is a string: the constant's name in lower case.
type State = tick.State

// The states of a run.
const (
	// Running means that the claimant still has its lock node.
	Running State = tick.Running
	// Succeeded means that the function returned nil.
	Succeeded State = tick.Succeeded
	// Failed means that the function returned an error or panicked.
	Failed State = tick.Failed
	// Lost means that the lock was lost during the run.
	Lost State = tick.Lost
	// Crashed means that the claimant went without recording an outcome.
	Crashed State = tick.Crashed
	// Withdrawn means that the function never started, so the tick is still open.
	Withdrawn State = tick.Withdrawn
)

// Run describes the latest claim. Its text comes from whoever made it.
type Run struct {
	// Tick is the scheduled instant, or the start of the period, that was claimed.
	Tick  time.Time
	State State
	// Attempt counts the claims on this tick, from 1.
	Attempt int
	ID      string
	Host    string
	PID     int
	// Started is when the claimant called, and Ended when it recorded its outcome, if it
	// has. Both are by the ensemble's clock.
	Started, Ended time.Time
	// ExitCode is set if the function's error had an ExitCode method, as a failed command's
	// has. The error's text is never stored: it may hold a secret.
	ExitCode int
	// Schedule is the claimant's spec, and Next its first instant after Tick. Only a job from [Cron] has them.
	Schedule string
	Next     time.Time
}

// Last returns the job's latest run, or [ErrNeverRun].
func (j *Job) Last(ctx context.Context) (Run, error) {
	if j.request.Err != nil {
		return Run{}, j.request.Err
	}
	return supervisor.Call(ctx, j.engine.Supervisor(), func(ctx context.Context, zk *supervisor.ZKSession) (Run, error) {
		if err := zk.Conn.Sync(ctx); err != nil {
			return Run{}, err
		}
		last, err := j.read(ctx, zk.Conn)
		if err != nil {
			return Run{}, err
		} else if last.Tick.IsZero() {
			return Run{}, ErrNeverRun
		}
		return Run{
			Tick: last.Tick, State: last.State, Attempt: last.Attempt,
			ID: last.ID, Host: last.Host, PID: last.PID, Started: last.Started, Ended: last.ended(), ExitCode: last.ExitCode,
			Schedule: last.Spec, Next: last.Next(),
		}, nil
	})
}
