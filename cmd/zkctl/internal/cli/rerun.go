package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/zkrecipes/zkrecipes/recipes/once"
	"github.com/zkrecipes/zkrecipes/session"
)

func (a *app) rerun() *cobra.Command {
	var r lockRequest
	cmd := &cobra.Command{
		Use:   "rerun PATH [flags] -- COMMAND [ARG...]",
		Short: "Run a job's last tick again",
		Long: `Run COMMAND as the next attempt at the last tick of the job at PATH, however
that tick ended. The job may be one of zkctl cron, zkctl lock --once-per or
package once. Later ticks come as they would have.

The command runs as under zkctl lock, with the tick in ZKCTL_TICK. The exit code
is the command's, or 75 while the job is running.`,
		Example: `  zkctl status /jobs/report
  zkctl rerun /jobs/report -- ./report.sh`,
		ValidArgsFunction: a.completePath,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 {
				return usagef("rerun takes a PATH, then --, then the command: zkctl rerun /jobs/report -- ./report.sh")
			}
			if err := r.parse(cmd, args); err != nil {
				return err
			}
			return a.runLocked(cmd.Context(), r, rerunLast)
		},
	}
	a.addRunFlags(cmd, &r)
	return cmd
}

func rerunLast(ctx context.Context, s *session.Session, r lockRequest, fn work) error {
	job := once.New(s, r.path, time.Hour, r.options()...) // the period plays no part
	last, err := job.Last(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", r.path, err)
	}
	if !last.Next.IsZero() { // the schedule's zone makes ZKCTL_TICK read as it did the first time
		job = once.Cron(s, r.path, last.Schedule, r.options()...)
	}
	return job.Rerun(ctx, fn)
}
