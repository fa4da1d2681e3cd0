package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/zkrecipes/zkrecipes/inspect"
)

// shortNode is "_c_" and the first group of the UUID.
const shortNode = 11

func (a *app) nodeFlag(cmd *cobra.Command, node *string) {
	cmd.Flags().StringVar(node, "node", "", "the node's `name`, id or row number, as status shows them")
	_ = cmd.RegisterFlagCompletionFunc("node", a.completeNode) // fails only for an unknown flag
}

// abbreviate keeps the start of a name, which is random. Its number would be handier,
// but a path that was emptied gives the same number to a different owner.
func abbreviate(node string) string {
	start := strings.LastIndexByte(node, '/') + 1
	end := start + shortNode
	if strings.HasPrefix(node[start:], "ffffffff-") { // our barrier members all start so
		end += len("ffffffff")
	}
	if len(node) < end+shortNode { // too short to have a random part
		return node
	}
	return node[:end]
}

// findNode takes a node's name, its path, enough of its start to be sure of, its owner's id, or its row in status.
func findNode(status inspect.Status, typed string) (inspect.Entry, error) {
	typed = strings.TrimSpace(typed)
	node, row := strings.TrimPrefix(typed, status.Path+"/"), strings.TrimPrefix(typed, "#")
	var matches []inspect.Entry
	var names []string
	for i, e := range status.Queue {
		if e.Node == node {
			return e, nil
		}
		isStart := strings.HasPrefix(e.Node, node) && len(node) >= len(abbreviate(e.Node))
		isRow := row == strconv.Itoa(i+1) && status.Kind != inspect.Shards // whose rows are not nodes
		if isStart || isRow || typed != "" && e.ID == typed {
			matches, names = append(matches, e), append(names, e.Node)
		}
	}
	switch len(matches) {
	case 0:
		return inspect.Entry{}, fmt.Errorf("%w: %s has no %q; 'zkctl status' shows the names", inspect.ErrNotQueued, status.Path, typed)
	case 1:
		return matches[0], nil
	}
	return inspect.Entry{}, usagef("%q could mean %d nodes: %s", typed, len(matches), some(names, 3, ""))
}
