package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/signal"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/guard"
	"github.com/zkrecipes/zkrecipes/internal/tick"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/once"
	"github.com/zkrecipes/zkrecipes/session"
)

func (a *app) cron() *cobra.Command {
	var r lockRequest
	cmd := &cobra.Command{
		Use:   "cron SPEC PATH [flags] -- COMMAND [ARG...]",
		Short: "Run a command on a schedule, on one host at each tick",
		Long: `Run COMMAND at each tick of SPEC, starting with the next, until interrupted.
Start the same line on several hosts, and one of them runs each tick.

SPEC is one argument: five fields of a crontab, @hourly, @daily, or @every 10m.
It is in UTC unless it starts with a zone, such as CRON_TZ=Europe/London.

The command runs as under zkctl lock, and also gets ZKCTL_TICK. A failure is
logged, and the next tick comes as usual. A signal is passed on to a running
command, and zkctl exits after it.`,
		Example: `  zkctl cron '0 3 * * *' /jobs/report -- ./report.sh
  zkctl cron 'CRON_TZ=Asia/Tokyo 0 9 * * mon-fri' /jobs/mail -- ./mail.sh
  zkctl cron --verbose --retry '@every 10m' /jobs/sync -- ./sync.sh`,
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return []string{"@hourly", "@daily", "@weekly", "@monthly"}, cobra.ShellCompDirectiveNoFileComp
			}
			return a.completePath(cmd, args[1:], typed)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 2 || len(args) < 3 || strings.HasPrefix(args[0], "/") {
				return usagef("cron takes a SPEC in quotes, a PATH, then --, then the command: zkctl cron '0 3 * * *' /jobs/report -- ./report.sh")
			}
			schedule, _, err := tick.Parse(args[0])
			if err != nil {
				return usagef("the schedule %.120q: %w", args[0], err)
			}
			if err := r.parse(cmd, args[1:]); err != nil {
				return err
			}
			return a.runCron(cmd.Context(), r, args[0], schedule)
		},
	}
	a.addRunFlags(cmd, &r)
	cmd.Flags().BoolVarP(&r.nonblock, "nonblock", "n", false, "skip a tick if the last one is still running")
	cmd.Flags().BoolVar(&r.retry, "retry", false, "wait for the run, and take over if it fails or crashes")
	return cmd
}

func (a *app) runCron(ctx context.Context, r lockRequest, spec string, schedule tick.Schedule) error {
	ctx, endWait := abortOnSignal(ctx)
	s, nested, err := a.openFor(ctx, &r)
	if err != nil {
		return cmp.Or(endWait(), err)
	}
	defer s.Close()
	if nested {
		return waitsForItself(r.path)
	}
	defer a.logConnection(s)()

	job := once.Cron(s, r.path, spec, append(r.options(), once.WithErrorHandler(a.noteFailedTick))...)
	last, err := job.Last(ctx) // a path that cannot be used should not wait for the first tick to say so
	if err != nil && !errors.Is(err, once.ErrNeverRun) {
		return cmp.Or(endWait(), err)
	}
	a.aside(fmt.Sprintf("waiting for the first tick of %s, at %s", r.path, schedule.Next(time.Now()).Format(time.RFC3339)))
	defer a.logTicks(ctx, s, r.path, last)()

	var cutShort error // how a run ended that a signal came in
	err = job.Run(ctx, func(tickCtx context.Context, h *recipes.Hold) error {
		err := a.runTick(tickCtx, s, h, r)
		if ctx.Err() != nil {
			cutShort = err
		}
		return err
	})
	if ctx.Err() != nil {
		return cutShort
	}
	return err
}

func (a *app) runTick(ctx context.Context, s *session.Session, h *recipes.Hold, r lockRequest) error {
	signals := guard.Catch()
	defer signal.Stop(signals)
	err := context.Cause(ctx) // of a signal that came too early to be caught for the command
	if err == nil {
		err = a.runHolding(ctx, s, h, r, signals)
	}
	if err != nil {
		return fmt.Errorf("tick %s failed: %w", once.TickOf(ctx).Format(time.RFC3339), err)
	}
	return nil
}

func (a *app) noteFailedTick(err error) {
	if errors.Is(err, recipes.ErrBusy) {
		a.log("skipped a tick: " + err.Error())
	} else {
		a.note(oneLine(err))
	}
}
