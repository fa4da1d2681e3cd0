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
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/session"
)

func (a *app) leader() *cobra.Command {
	var follow bool
	cmd := a.withJSON(a.onPath(&cobra.Command{
		Use:   "leader PATH",
		Short: "Show who leads an election",
		Long:  `Show who leads the election at PATH, or that nobody does.`,
		Example: `  zkctl leader /elections/controller
  zkctl leader --follow --json /elections/controller`,
	}, func(ctx context.Context, s *session.Session, path string) error {
		election := leader.New(s, path)
		if !follow {
			info, err := election.Leader(ctx)
			if errors.Is(err, leader.ErrNoLeader) {
				defer a.noteBelow(ctx, s, path)
			}
			return a.printLeader(path, "", info, err)
		}
		ctx, stop := untilInterrupted(ctx)
		defer stop()
		for info, err := range election.Observe(ctx) {
			if errors.Is(err, recipes.ErrUnavailable) {
				a.note(err.Error())
			} else if err := a.printLeader(path, time.Now().Format(time.RFC3339)+" ", info, err); err != nil {
				return err
			}
		}
		return nil
	}))
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "print each change until interrupted")
	return cmd
}

// printLeader takes the results of leader.Election.Leader.
func (a *app) printLeader(path, stamp string, info leader.Info, err error) error {
	switch {
	case err != nil && !errors.Is(err, leader.ErrNoLeader):
		return err
	case a.json:
		return display.JSON(a.out, electionJSONOf(path, info))
	case err != nil:
		return a.out.Print(stamp + "no leader")
	}
	line := fmt.Sprintf("%s leads: token %d, candidate for %s",
		who(inspect.Owner{ID: info.ID, Host: info.Host, PID: info.PID}), info.Token, age(info.Since, time.Now()))
	if len(info.Data) > 0 {
		line += fmt.Sprintf(", data %.200q", info.Data)
	}
	return a.out.Print(a.out.Wrap(display.Plain, stamp+line, "  ")...)
}
