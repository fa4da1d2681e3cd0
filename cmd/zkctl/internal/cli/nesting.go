package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

// nestingVariable has the nodes of all the zkctl locks around a command, with slashes
// between. A node's name is unique, so it means the same under any chroot.
const nestingVariable = "ZKCTL_LOCK_NODES"

// enclosingNodes returns the nodes of the zkctl locks around this process, outermost first.
func enclosingNodes() []string {
	return strings.FieldsFunc(os.Getenv(nestingVariable), func(r rune) bool { return r == '/' })
}

// recordNesting puts the enclosing nodes in the session's own, for zkctl deadlocks.
func recordNesting(c *queue.Config) error {
	c.Owner.Inside = enclosingNodes()
	return nil
}

// holdsAround reports whether a zkctl around this process holds path. If that cannot be read, the lock will say why.
func holdsAround(ctx context.Context, s *session.Session, path string) bool {
	around := enclosingNodes()
	if len(around) == 0 {
		return false
	}
	status, _ := inspect.Read(ctx, s, path)
	return slices.ContainsFunc(status.Holders(), func(e inspect.Entry) bool { return slices.Contains(around, e.Node) })
}

func waitsForItself(path string) error {
	return fmt.Errorf("%w: the zkctl that runs this command holds %s, so it would wait for itself; "+
		"a script can test ZKCTL_LOCK_PATH to see that it has the lock", recipes.ErrBusy, path)
}
