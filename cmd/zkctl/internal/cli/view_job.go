package cli

import (
	"fmt"
	"time"

	"github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/display"
	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/recipes/once"
)

// lateness is how long past its time a tick may be unclaimed, for clocks that differ, before it shows as overdue.
const lateness = time.Minute

func jobLines(screen *display.Screen, run once.Run, now time.Time) []string {
	style := display.Plain
	if run.State == once.Failed || run.State == once.Lost || run.State == once.Crashed {
		style = display.Red
	}
	lines := screen.Wrap(style, lastTick(run, now), "  ")
	if run.Next.IsZero() {
		return lines
	}
	style, when := display.Plain, "in "+display.Age(run.Next.Sub(now))
	if isOverdue(run, now) {
		style, when = display.Red, "overdue by "+age(run.Next, now)
	}
	return append(lines, screen.Wrap(style, fmt.Sprintf("next tick %s, %s; schedule %.200q", run.Next.Format(time.RFC3339), when, run.Schedule), "  ")...)
}

func isOverdue(run once.Run, now time.Time) bool {
	return !run.Next.IsZero() && now.Sub(run.Next) > lateness
}

func lastTick(run once.Run, now time.Time) string {
	text := fmt.Sprintf("last tick %s: %s; started %s ago by %s", run.Tick.Format(time.RFC3339), outcome(run), age(run.Started, now), claimant(run))
	if !run.Ended.IsZero() {
		text += ", took " + display.Age(run.Ended.Sub(run.Started))
	}
	return text
}

func claimant(run once.Run) string {
	return who(inspect.Owner{ID: run.ID, Host: run.Host, PID: run.PID})
}

func outcome(run once.Run) string {
	text := string(run.State)
	if run.ExitCode != 0 {
		text += fmt.Sprint(" with exit code ", run.ExitCode)
	}
	if run.Attempt > 1 {
		text += fmt.Sprint(" on attempt ", run.Attempt)
	}
	return text
}
