package store

import (
	"context"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
)

// step is an op as it is sent.
type step struct {
	zkconn.Op
	// asked is false for what we have added or worked out ourselves, whose failure calls for another try.
	asked bool
}

// plan follows the nodes through the transaction, since one of them may be named twice.
func (t *transaction) plan(ctx context.Context, conn *zkconn.Conn, before map[string]State) (steps []step, err error) {
	nodes := map[string]State{}
	made := map[string]bool{} // by the path that the server knows
	for _, op := range t.ops {
		node, touched := nodes[op.Path]
		if !touched {
			node = before[op.Path]
			node.Path, node.Exists = op.Path, node.Exists || made[conn.Full(op)]
		}
		next := step{op, true}
		mustBeMissing := op.Type == zkconn.Check && op.Version == NoVersion
		if op.Type == zkconn.Set {
			next.asked = false
			next.Op, err = node.put(op.Data)
			if err != nil {
				return nil, err
			}
		} else if op.Type == zkconn.Delete && node.container {
			return nil, errs.NewContainerError(op.Path)
		} else if mustBeMissing { // ZooKeeper has no such check
			next.Type = zkconn.CreatePersistent
		}
		if next.Type == zkconn.CreatePersistent {
			parents, err := t.parents(ctx, conn, op.Path, made)
			if err != nil {
				return nil, err
			}
			steps = append(steps, parents...)
			made[conn.Full(next.Op)] = !mustBeMissing
		}
		steps = append(steps, next)
		switch {
		case mustBeMissing:
			steps, nodes[op.Path] = append(steps, step{Op: op.Undo()}), State{Path: op.Path}
		case op.Type == zkconn.Delete:
			nodes[op.Path] = State{Path: op.Path}
		case op.Type != zkconn.Check:
			nodes[op.Path] = State{Path: op.Path, Exists: true, Stat: zkconn.Stat{Version: node.nextVersion()}}
		}
	}
	return steps, nil
}

// parents returns the creates of the missing ancestors of path that are not made yet. They are
// looked for only after a failure, since they mostly exist.
func (t *transaction) parents(ctx context.Context, conn *zkconn.Conn, path string, made map[string]bool) (steps []step, _ error) {
	if !t.needsParents {
		return nil, nil
	}
	ancestors, err := conn.Ancestors(ctx, path, zkconn.CreatePersistent)
	for _, op := range ancestors {
		if !made[conn.Full(op)] {
			steps, made[conn.Full(op)] = append(steps, step{Op: op}), true
		}
	}
	return steps, err
}
