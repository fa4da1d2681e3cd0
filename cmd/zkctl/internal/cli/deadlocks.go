package cli

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/display"
	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/session"
)

func (a *app) deadlocks() *cobra.Command {
	return a.withJSON(a.onPrefix(&cobra.Command{
		Use:   "deadlocks [PREFIX]",
		Short: "Find holders that wait for each other",
		Long: `Find the cycles of who waits for whom at or under PREFIX (by default the root),
and show which nodes would break them. A cycle must be there on two looks.

It follows one zkctl lock inside another, and it follows sessions, so it covers
other libraries' nodes. A cycle through a session is only suspected: the threads
that hold and wait may have nothing to do with each other.`,
		Example: `  zkctl deadlocks /locks
  zkctl deadlocks --json | jq -e '.cycles == []'`,
	}, func(ctx context.Context, s *session.Session, prefix string) error {
		step, finish := a.progress()
		found, err := inspect.FindDeadlocks(ctx, s, prefix, step)
		finish()
		if err != nil {
			return err
		}
		a.noteDenied(found.Denied)
		if len(found.Cycles) == 0 {
			a.noteIfMissing(ctx, s, prefix)
		}
		if a.json {
			return display.JSON(a.out, deadlocksJSONOf(prefix, found))
		}
		if len(found.Cycles) == 0 {
			return a.out.Print(display.Escape("no deadlock under " + prefix))
		}
		var lines []string
		for _, c := range found.Cycles {
			lines = append(append(lines, ""), cycleLines(a.out, c, time.Now())...)
		}
		return a.out.Print(lines[1:]...)
	}))
}

// cycleLines draws a ring from the last waiter back to the first lock.
func cycleLines(screen *display.Screen, c inspect.Cycle, now time.Time) []string {
	lines := []string{screen.Paint(display.Red.Of("deadlock"))}
	if c.Suspected {
		lines = screen.Wrap(display.Yellow, "suspected deadlock: a session's holder and waiter may be unrelated threads", "")
	}
	const side, beside = "  |   ", "  |       "
	var cures []string
	for i, step := range c.Steps {
		next := c.Steps[(i+1)%len(c.Steps)]
		lockEdge, waitEdge, waitIndent := side, side, beside
		if i == 0 {
			lockEdge = "  +-> "
		}
		if i == len(c.Steps)-1 {
			waitEdge, waitIndent = "  +-- ", strings.Repeat(" ", len(beside))
		}
		waiter := "whose session"
		if next.Waiter.Session != step.Holder.Session {
			waiter = "inside which " + who(next.Waiter.Owner)
		}
		lines = append(lines, screen.Wrap(display.Plain, fmt.Sprintf("%s%s is held by %s,", lockEdge, step.Path, who(step.Holder.Owner)), beside)...)
		lines = append(lines, screen.Wrap(display.Plain,
			fmt.Sprintf("%s  %s has waited %s for %s", waitEdge, waiter, age(next.Waiter.Since, now), next.Path), waitIndent)...)
		cures = append(cures, fmt.Sprintf("    zkctl release %s --node %s", shellWord(step.Path), shellWord(abbreviate(step.Holder.Node))))
	}
	return append(append(lines, "  To break it, stop one holder, or else run one of:"), cures...)
}

var plainWord = regexp.MustCompile(`^[\w/.:@%+=,-]+$`)

// shellWord quotes text for a line that a person will paste.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(display.Escape(text), "'", `'\''`) + "'"
}
