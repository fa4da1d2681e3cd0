package queue

import (
	"errors"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
)

// A path that does not exist is created with its first node, which then holds with no listing.
// So guessing "new" pays, but a wrong guess rolls back a whole batch.

// createWithPath calls create, with the ops that make the node's path if that seems to be new, until it is right.
func (n *node) createWithPath(create func(parents []zkconn.Op) (*Place, error)) (*Place, error) {
	conn, paths := n.zk.Conn, &n.engine.paths
	guess, known := paths.guess(n.Path)
	if n.follows { // so the path is there, or about to be
		guess, known = isThere, true
	} else if guess == unsure || n.Path == "/" {
		seen, err := conn.Glance(n.ctx, n.Path)
		if err != nil {
			return nil, err
		}
		guess = isNew
		if seen[0].Exists {
			guess = isThere
		}
	}
	kind := zkconn.CreateContainer
	if n.Persistent {
		kind = zkconn.CreatePersistent
	}
	var ancestors []zkconn.Op
	for refused := error(nil); n.ctx.Err() == nil; {
		var ops []zkconn.Op
		if guess == isNew {
			ops = append(ancestors, zkconn.Parent(kind, n.Path))
		}
		p, err := create(ops)
		if err == nil && p.First {
			n.engine.sweeper.TrackContainers(ops, p.Czxid)
		}
		ancestors = nil
		switch missing := errors.Is(err, zkconn.ErrNoNode); {
		case errors.Is(err, errNotCreated):
		case missing && guess == isThere:
			if refused != nil {
				return nil, refused
			}
			guess = isNew
		case missing:
			ancestors, err = conn.Ancestors(n.ctx, n.Path, kind)
			if err != nil {
				return nil, err
			}
		case errors.Is(err, zkconn.ErrNodeExists):
			guess = isThere
		case errors.Is(err, errs.ErrPermission) && p == nil && guess == isNew:
			guess, refused = isThere, err // we may be allowed in a path that we could not make
		default:
			if err == nil {
				paths.learn(n.Path, guess, known)
			}
			return p, err
		}
	}
	return nil, errNotCreated
}
