package cli

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/display"
	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
	"github.com/zkrecipes/zkrecipes/session"
)

// action is the work of a command that takes a path.
type action func(ctx context.Context, s *session.Session, path string) error

// onPath completes cmd as one that takes a lock's path, and checks it before connecting.
func (a *app) onPath(cmd *cobra.Command, act action) *cobra.Command {
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return usagef("%s takes one PATH, such as /locks/deploy, and got %d arguments", cmd.Name(), len(args))
		}
		return nil
	}
	cmd.ValidArgsFunction = a.completePath
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path, err := zpath.Clean(args[0])
		if err != nil {
			return err
		}
		return a.connected(cmd.Context(), path, act)
	}
	return cmd
}

// onPrefix is onPath for a command that looks at or under a path, by default the root.
func (a *app) onPrefix(cmd *cobra.Command, act action) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = cobra.MaximumNArgs(1), a.completePath
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		prefix, err := zpath.CleanPrefix(append(args, "/")[0])
		if err != nil {
			return err
		}
		return a.connected(cmd.Context(), prefix, act)
	}
	return cmd
}

func (a *app) connected(ctx context.Context, path string, act action) error {
	s, err := a.open(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	return act(ctx, s, path)
}

// withJSON gives a reading command its --json flag.
func (a *app) withJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON, one object a line")
	return cmd
}

// untilInterrupted is for commands whose normal end is Ctrl-C.
func untilInterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}

// completionPatience keeps Tab from hanging when no server answers.
const completionPatience = 2 * time.Second

// complete offers what list finds, except what a terminal would act on.
func (a *app) complete(cmd *cobra.Command, list func(context.Context, *session.Session) []string) []string {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
	defer cancel()
	s, err := a.open(ctx)
	if err != nil {
		return nil
	}
	defer s.Close()
	return slices.DeleteFunc(list(ctx, s), func(word string) bool { return display.Escape(word) != word })
}

func (a *app) completePath(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	dir := "/" + strings.TrimPrefix(typed[:strings.LastIndexByte(typed, '/')+1], "/")
	parent, err := zpath.CleanPrefix(dir)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return a.complete(cmd, func(ctx context.Context, s *session.Session) (paths []string) {
		children, _ := supervisor.Call(ctx, (*queue.Engine)(s).Supervisor(), func(ctx context.Context, zk *supervisor.ZKSession) ([]string, error) {
			return zk.Conn.Children(ctx, parent)
		})
		for _, name := range slices.Sorted(slices.Values(children)) {
			if c, _ := order.Parse(name); c.Marker == "" && strings.HasPrefix(dir+name, typed) {
				paths = append(paths, dir+name)
			}
		}
		return paths
	}), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

func (a *app) completeNode(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return a.complete(cmd, func(ctx context.Context, s *session.Session) (nodes []string) {
		status, _ := inspect.Read(ctx, s, args[0])
		for _, e := range status.Queue {
			nodes = append(nodes, e.Node)
		}
		return nodes
	}), cobra.ShellCompDirectiveNoFileComp
}
