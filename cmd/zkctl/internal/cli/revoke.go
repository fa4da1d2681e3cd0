package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/display"
	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/session"
)

func (a *app) revoke() *cobra.Command {
	var node string
	cmd := &cobra.Command{
		Use:   "revoke PATH [--node NAME]",
		Short: "Ask a lock's holders to let go",
		Long: `Ask the holders of PATH, or one node, to let go, as Curator's Revoker does.

It is only a request, heard by holders that listen: Hold.Revoked in Go,
makeRevocable in Curator, and zkctl lock --revocable. A zkrecipes node keeps its
id, host and pid; another library's data is overwritten.`,
		Example: `  zkctl revoke /locks/reindex
  zkctl revoke /locks/reindex --node _c_1b9d6bcd`,
	}
	a.nodeFlag(cmd, &node)
	return a.onPath(cmd, func(ctx context.Context, s *session.Session, path string) error {
		status, err := inspect.Read(ctx, s, path)
		if err != nil {
			return err
		}
		targets := status.Holders()
		if cmd.Flags().Changed("node") { // an empty name must not mean everybody
			e, err := findNode(status, node)
			if err != nil {
				return err
			}
			targets = []inspect.Entry{e}
		}
		if isFree(status) {
			a.noteBelow(ctx, s, path)
		}
		if len(targets) == 0 {
			return a.out.Print(display.Escape("nobody holds " + path))
		}
		for _, e := range targets {
			if err := inspect.Revoke(ctx, s, path, e.Node); err != nil && !errors.Is(err, inspect.ErrNotQueued) {
				return err
			}
			if err := a.out.Print(display.Escape(fmt.Sprintf("asked %s to let go of %s", who(e.Owner), e.Node))); err != nil {
				return err
			}
		}
		return nil
	})
}
