package zkconn

import "slices"

// Some servers (ZOOKEEPER-4846: 3.8.5, 3.9.4 and later) can lose a child from its parent's listing. If the
// parent is deleted and recreated while a snapshot is written, replaying the log on top of that snapshot
// empties the parent, and then skips the child's create because the child exists. A later delete and
// create of the child, a relink, is replayed too, and restores the listing.

// relinkOpCount is the number of ops that a create with Op.Relink is sent as.
const relinkOpCount = 3

func (op Op) isRelinked() bool { return op.Relink }

// expandRelinks replaces each create that has Op.Relink by a create, a delete and the create again.
func expandRelinks(ops []Op) []Op {
	if !slices.ContainsFunc(ops, Op.isRelinked) {
		return ops
	}
	expanded := make([]Op, 0, relinkOpCount*len(ops))
	for _, op := range ops {
		if op.Relink {
			expanded = append(expanded, Op{Type: op.Type, Path: op.Path}, op.Undo())
		}
		expanded = append(expanded, op)
	}
	return expanded
}

// countWireOps returns the number of ops that expandRelinks makes of op.
func (op Op) countWireOps() int {
	if op.Relink {
		return relinkOpCount
	}
	return 1
}

// findOriginalIndex returns the index in ops of the op that has wireIndex in expandRelinks(ops).
func findOriginalIndex(ops []Op, wireIndex int) int {
	return slices.IndexFunc(ops, func(op Op) bool {
		wireIndex -= op.countWireOps()
		return wireIndex < 0
	})
}
