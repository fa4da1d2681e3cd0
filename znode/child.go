package znode

import (
	"fmt"
	"strings"

	"github.com/zkrecipes/zkrecipes/internal/zpath"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

// Child returns the node of this name under n, such as one that [Node.Children] lists. It does no I/O,
// and leaves a bad name, or a bad path of n, for the first call to report.
func (n *Node) Child(name string) *Node {
	switch {
	case n.err != nil:
		return n
	case name == "" || strings.Contains(name, "/"):
		return &Node{engine: n.engine, err: fmt.Errorf("%w: %.120q is not the name of a child of %q", recipes.ErrInvalidPath, name, n.path)}
	}
	return New((*session.Session)(n.engine), zpath.Join(n.path, name))
}
