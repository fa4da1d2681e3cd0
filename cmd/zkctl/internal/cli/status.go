package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/display"
	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

// blindLibraries are those that need each naming style.
var blindLibraries = map[recipes.Naming]string{recipes.KazooNames: "kazoo", recipes.LatchNames: "Curator's LeaderLatch"}

func (a *app) status() *cobra.Command {
	return a.withJSON(a.onPath(&cobra.Command{
		Use:   "status PATH",
		Short: "Show who holds a lock and who waits",
		Long: `Show the queue at PATH in order: who holds, who waits, and for whom. It also
shows semaphores, barriers, groups, who has which shard, and a job's last and
next tick. A path that does not exist is a free lock.`,
		Example: `  zkctl status /locks/deploy
  zkctl status --json /locks/deploy | jq -r '.queue[0].host'`,
	}, func(ctx context.Context, s *session.Session, path string) error {
		status, err := inspect.Read(ctx, s, path)
		if err != nil {
			return err
		}
		if library := blindLibraries[status.Naming]; library != "" {
			a.note(fmt.Sprintf("%s uses this path and does not see zkrecipes' default names, so both could hold; "+
				"use --naming %s, or recipes.WithNaming", library, status.Naming))
		}
		if isFree(status) {
			defer a.noteBelow(ctx, s, path)
		}
		if a.json {
			return display.JSON(a.out, statusJSONOf(status))
		}
		return a.out.Print(statusLines(a.out, status, time.Now())...)
	}))
}
