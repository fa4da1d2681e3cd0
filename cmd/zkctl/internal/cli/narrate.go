package cli

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/internal/clock"
	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/recipes/once"
	"github.com/zkrecipes/zkrecipes/session"
)

// log is a note for --verbose.
func (a *app) log(text string) {
	if a.verbose {
		a.note(text)
	}
}

// meanwhile runs tell until hush, after which it says no more.
func meanwhile(ctx context.Context, tell func(context.Context)) (hush func()) {
	ctx, cancel := context.WithCancel(ctx)
	var telling sync.WaitGroup
	telling.Go(func() { tell(ctx) })
	return func() { cancel(); telling.Wait() }
}

// logConnection logs the session's state and each change. A signal does not end that, as the command may run on.
func (a *app) logConnection(s *session.Session) (hush func()) {
	if !a.verbose {
		return func() {}
	}
	a.note("connected to " + (*queue.Engine)(s).Supervisor().Status().Server)
	return meanwhile(context.Background(), func(ctx context.Context) {
		last := session.Connected
		for event := range s.Events(ctx) {
			switch {
			case event.State == last:
			case event.State == session.Connected:
				a.note("connected to " + event.Server)
			case event.Err != nil:
				a.note(fmt.Sprintf("session %s: %v", event.State, event.Err))
			default:
				a.note("session " + string(event.State))
			}
			last = event.State
		}
	})
}

// explainWait says who is in the way: to a person at a terminal once, and with --verbose at each change.
func (a *app) explainWait(ctx context.Context, s *session.Session, path string) (hush func()) {
	if !a.errOut.Live && !a.verbose {
		return func() {}
	}
	return meanwhile(ctx, func(ctx context.Context) {
		if !a.verbose {
			clock.Sleep(ctx, time.Second)
		}
		told := ""
		for status, err := range inspect.Watch(ctx, s, path) {
			if err != nil { // the lock itself reports what matters
				continue
			}
			own := (*queue.Engine)(s).Supervisor().Status().Session
			waiting := slices.ContainsFunc(status.Queue, func(e inspect.Entry) bool { return e.Session == own && e.State == inspect.Waiting })
			if holders := holderNames(status); waiting && holders != told {
				a.note(fmt.Sprintf("waiting for %s, held by %.200s", path, holders))
				told = holders
				if !a.verbose {
					return
				}
			}
		}
	})
}

// logTicks logs how each tick of a job ends, whichever host runs it.
func (a *app) logTicks(ctx context.Context, s *session.Session, path string, told once.Run) (hush func()) {
	if !a.verbose {
		return func() {}
	}
	return meanwhile(ctx, func(ctx context.Context) {
		for status, err := range inspect.Watch(ctx, s, path) {
			run := status.LastRun
			if err == nil && run != nil && *run != told && run.State != once.Running {
				a.note(fmt.Sprintf("tick %s %s, by %s", run.Tick.Format(time.RFC3339), outcome(*run), claimant(*run)))
				told = *run
			}
		}
	})
}
