package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/display"
	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/session"
)

func (a *app) release() *cobra.Command {
	var node string
	var yes bool
	cmd := a.onPath(&cobra.Command{
		Use:   "release PATH --node NAME",
		Short: "Break one node of a lock",
		Long: `Delete one node from the queue at PATH, after asking.

The next in line gets the lock at once. A zkrecipes holder notices within a
second; a Curator or kazoo holder never does. If you can, stop the holder or
use revoke instead.`,
		Example: `  zkctl status /locks/deploy
  zkctl release /locks/deploy --node _c_1b9d6bcd
  zkctl release /locks/deploy --node alice`,
	}, func(ctx context.Context, s *session.Session, path string) error {
		status, err := inspect.Read(ctx, s, path)
		if err != nil {
			return err
		}
		e, err := findNode(status, node)
		if err != nil {
			return err
		}
		if !yes {
			if err := a.confirm(path, e); err != nil {
				return err
			}
		}
		if err := inspect.Release(ctx, s, path, e.Node); err != nil {
			return err
		}
		return a.out.Print(display.Escape(fmt.Sprintf("released %s of %s", e.Node, who(e.Owner))))
	})
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if node == "" {
			return usagef("--node is required; 'zkctl status PATH' shows the names")
		}
		return nil
	}
	a.nodeFlag(cmd, &node)
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

func (a *app) confirm(path string, e inspect.Entry) error {
	a.note(fmt.Sprintf("%s is %s %s, and queued %s ago as %s", who(e.Owner), e.State, path, age(e.Since, time.Now()), e.Node))
	if e.State == inspect.Holding {
		a.note("if it is still at work, it will overlap with the next holder")
	}
	_, _ = fmt.Fprint(a.errOut, "Delete its node? [y/N] ")
	answer, err := bufio.NewReader(os.Stdin).ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	switch {
	case answer == "y" || answer == "yes":
		return nil
	case answer == "" && err != nil:
		_, _ = fmt.Fprintln(a.errOut)
		return usagef("no answer, so nothing was released; --yes skips the question")
	}
	return errors.New("nothing was released")
}
