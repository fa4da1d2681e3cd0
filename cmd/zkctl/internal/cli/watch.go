package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/display"
	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

func (a *app) watch() *cobra.Command {
	return a.withJSON(a.onPath(&cobra.Command{
		Use:   "watch PATH",
		Short: "Follow a lock's queue",
		Long: `Follow the queue at PATH until interrupted. A terminal shows it live. A pipe
gets one line for each change, or with --json the whole status after each.`,
		Example: `  zkctl watch /locks/deploy
  zkctl watch /locks/deploy | tee deploy-lock.log`,
	}, func(ctx context.Context, s *session.Session, path string) error {
		ctx, stop := untilInterrupted(ctx)
		defer stop()
		if a.out.Live && !a.json {
			return a.showLive(ctx, s, path)
		}
		return a.streamChanges(ctx, s, path)
	}))
}

func (a *app) streamChanges(ctx context.Context, s *session.Session, path string) error {
	var last inspect.Status
	for status, err := range inspect.Watch(ctx, s, path) {
		switch {
		case errors.Is(err, recipes.ErrUnavailable):
			a.note(err.Error())
			continue
		case err != nil:
		case a.json:
			err = display.JSON(a.out, statusJSONOf(status))
		default:
			err = a.out.Print(changeLines(last, status, time.Now())...)
		}
		if last.Path == "" && isFree(status) {
			a.noteBelow(ctx, s, path)
		}
		last = status
		if err != nil {
			return err
		}
	}
	return nil
}

// showLive redraws on a change, and every second for the ages and the connection.
func (a *app) showLive(ctx context.Context, s *session.Session, path string) error {
	updates, ended := make(chan inspect.Status), make(chan error, 1)
	go func() { ended <- relay(ctx, s, path, updates) }()
	var status inspect.Status
	var hint string
	for {
		select {
		case err := <-ended:
			return err
		case next := <-updates:
			hint = ""
			if status.Path == "" && isFree(next) {
				hint = hintBelow(ctx, s, path)
			}
			status = next
		case <-time.After(time.Second):
		}
		now := time.Now()
		lines := []string{now.Format(time.TimeOnly) + "  Ctrl-C to stop"}
		if s.Health() != nil {
			lines[0] += "  " + a.out.Paint(display.Red.Of("NOT CONNECTED: this may be out of date"))
		}
		if status.Path != "" {
			lines = append(lines, statusLines(a.out, status, now)...)
		}
		if hint != "" {
			lines = append(lines, a.out.Wrap(display.Plain, hint, "")...)
		}
		if err := a.out.Redraw(lines); err != nil {
			return err
		}
		time.Sleep(50 * time.Millisecond) // no eye follows more, and Watch skips to the latest
	}
}

func relay(ctx context.Context, s *session.Session, path string, updates chan<- inspect.Status) error {
	for status, err := range inspect.Watch(ctx, s, path) {
		if errors.Is(err, recipes.ErrUnavailable) {
			continue
		} else if err != nil {
			return err
		}
		select {
		case updates <- status:
		case <-ctx.Done():
		}
	}
	return nil
}

// changeLines says what happened between two states: who went, then who came or moved up.
func changeLines(before, after inspect.Status, now time.Time) (lines []string) {
	add := func(event, detail string) {
		lines = append(lines, fmt.Sprintf("%s %-8s %s", now.Format(time.RFC3339), event, display.Escape(detail)))
	}
	was, is := byNode(before.Queue), byNode(after.Queue)
	for _, e := range before.Queue {
		if _, stays := is[e.Node]; !stays && e.State == inspect.Holding && before.Kind != inspect.Group {
			add("released", entryDetail(e))
		} else if !stays {
			add("left", entryDetail(e))
		}
	}
	for _, e := range after.Queue {
		old := was[e.Node]
		if old.State != e.State && after.Kind == inspect.Group {
			add("joined", entryDetail(e))
		} else if old.State != e.State {
			add(string(e.State), entryDetail(e))
		}
		if e.Revoked && !old.Revoked {
			add("revoked", entryDetail(e))
		}
	}
	if run := after.LastRun; run != nil && (before.LastRun == nil || *before.LastRun != *run) {
		add("tick", fmt.Sprintf("%s %s id=%q", run.Tick.Format(time.RFC3339), outcome(*run), run.ID))
	}
	idle := func(s inspect.Status) bool { return s.Path != "" && len(s.Queue) == 0 && s.SetBy == nil }
	if after.SetBy != nil && (before.SetBy == nil || *before.SetBy != *after.SetBy) {
		add("set", fmt.Sprintf("%s id=%q", after.Path, after.SetBy.ID))
	} else if idle(after) && !idle(before) {
		add("free", after.Path)
	}
	return lines
}

func byNode(queue []inspect.Entry) map[string]inspect.Entry {
	entries := make(map[string]inspect.Entry, len(queue))
	for _, e := range queue {
		entries[e.Node] = e
	}
	return entries
}

func entryDetail(e inspect.Entry) string {
	return fmt.Sprintf("%s id=%q token=%d node=%s", e.Mode, e.ID, e.Token, e.Node)
}
