package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/display"
	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/session"
)

func (a *app) ls() *cobra.Command {
	var filter ownerFilter
	cmd := a.withJSON(a.onPrefix(&cobra.Command{
		Use:     "ls [PREFIX]",
		Aliases: []string{"list"},
		Short:   "List the locks under a path, or those of one host",
		Long: `List every lock, job, semaphore, barrier, group and set of shards in use at or
under PREFIX (by default the root), with its holders, how many wait, and the
longest wait. With --id or --host, list what that one holds and waits for.`,
		Example: `  zkctl ls /locks
  zkctl ls --host web1
  zkctl ls --json | jq -r '.locks[] | select(.waiters > 10) | .path'`,
	}, func(ctx context.Context, s *session.Session, prefix string) error {
		return a.list(ctx, s, prefix, filter)
	}))
	filter.addFlags(cmd.Flags())
	return cmd
}

func (a *app) list(ctx context.Context, s *session.Session, prefix string, filter ownerFilter) error {
	list := inspect.List
	if filter.isSet() {
		list = inspect.ListAll
	}
	step, finish := a.progress()
	found, err := list(ctx, s, prefix, step)
	finish()
	if err != nil {
		return err
	}
	a.noteDenied(found.Denied)
	inUse := len(found.Locks)
	if filter.isSet() {
		found.Locks = slices.DeleteFunc(found.Locks, func(l inspect.Summary) bool { return len(filter.pick(l.Status)) == 0 })
	}
	if inUse == 0 {
		missing := a.noteIfMissing(ctx, s, prefix)
		if !missing {
			a.note("no lock is in use under " + prefix)
		}
	} else if len(found.Locks) == 0 {
		a.note(fmt.Sprintf("no node has %v, on %s in use under %s", filter, count(inUse, "path"), prefix))
	}
	switch columns, _ := a.out.Size(); {
	case a.json:
		return display.JSON(a.out, listingJSONOf(prefix, found, filter))
	case len(found.Locks) == 0:
		return nil
	case filter.isSet():
		return a.out.Print(filter.table(found.Locks, columns, time.Now()).Lines(a.out)...)
	default:
		return a.out.Print(listingTable(found.Locks, columns, time.Now()).Lines(a.out)...)
	}
}

func (a *app) noteDenied(paths []string) {
	if len(paths) > 0 {
		a.note(fmt.Sprintf("not permitted to look into %s (%d skipped in all)", paths[0], len(paths)))
	}
}

func listingTable(locks []inspect.Summary, columns int, now time.Time) *display.Table {
	table := display.NewTable("PATH", "KIND", "WAITERS", "LONGEST-WAIT", "HOLDERS")
	for _, l := range locks {
		waiters := display.Text("0")
		if l.Waiters > 0 {
			waiters = display.Yellow.Of(strconv.Itoa(l.Waiters))
		}
		holders := holderNames(l.Status)
		if run := l.LastRun; holders == "" && run != nil {
			holders = "(last tick " + outcome(*run) + ")"
			if isOverdue(*run, now) {
				holders = "(overdue; " + holders[1:]
			}
		}
		table.Add(display.Text(l.Path), display.Text(kindName(l.Status)), waiters,
			display.Text(age(l.WaitingSince, now)), display.Short(holders, 2*maxName))
	}
	table.Fit(columns, nil, "PATH", "HOLDERS")
	return table
}

// holderNames says who holds, or has set a barrier.
func holderNames(status inspect.Status) string {
	var names []string
	switch {
	case status.Kind == inspect.Ephemeral:
		return name(*status.SetBy)
	case status.SetBy != nil:
		return "set by " + name(*status.SetBy)
	case status.Shards != nil:
		for _, instance := range status.Shards.Instances {
			names = append(names, fmt.Sprintf("%s (%d)", name(instance.Owner), len(instance.Owns)))
		}
	default:
		for _, e := range status.Holders() {
			names = append(names, name(e.Owner))
		}
	}
	return some(names, 3, "")
}

// progress counts steps on a terminal, if they take long enough to wonder.
func (a *app) progress() (step, finish func()) {
	if !a.errOut.Live {
		return nil, func() {}
	}
	var steps atomic.Int64
	var showing sync.WaitGroup
	done := make(chan struct{})
	showing.Go(func() {
		for {
			select {
			case <-time.After(200 * time.Millisecond):
				a.errOut.Overwrite(fmt.Sprintf("looked at %d paths", steps.Load()))
			case <-done:
				a.errOut.Overwrite("")
				return
			}
		}
	})
	return func() { steps.Add(1) }, func() { close(done); showing.Wait() }
}
