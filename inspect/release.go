package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
	"github.com/zkrecipes/zkrecipes/session"
)

// ErrNotQueued means that the path's queue has no node of that name.
var ErrNotQueued = errors.New("no such node in the queue")

// Release breaks a lock by deleting one node, named as in [Entry]. It deletes
// nothing that is not in the queue, and returns [ErrNotQueued] instead.
//
// The next in line is granted at once, while the node's owner may take a second to
// notice, and one that uses Curator or kazoo never does. Only a fencing token keeps
// the two apart.
func Release(ctx context.Context, s *session.Session, path, node string) error {
	return change(ctx, s, path, node, func(r *reader, node string) error {
		return r.zk.Repeat(r.ctx, zkconn.Op{Type: zkconn.Delete, Path: node})
	})
}

// Revoke asks the owner of a node to let go. Only a holder that listens, with
// recipes.Hold.Revoked or Curator's makeRevocable, hears it.
//
// A zkrecipes node keeps its id, host and pid. The data of another library's node, or
// of one from a release that knows no other way, is overwritten as by Curator's Revoker.
func Revoke(ctx context.Context, s *session.Session, path, node string) error {
	if c, _ := order.Parse(node); !c.Marker.TakesNewData() {
		return fmt.Errorf("%w: a latch node cannot be revoked, as a LeaderLatch that waits for it would then never lead", errs.ErrInvalidArgument)
	}
	if isGroupMember(node) {
		return fmt.Errorf("%w: a group's member holds nothing that it could let go of", errs.ErrInvalidArgument)
	}
	return change(ctx, s, path, node, (*reader).revoke)
}

func (r *reader) revoke(node string) error {
	for {
		data, stat, err := r.get(node)
		if errors.Is(err, errs.ErrPermission) { // an ACL may allow the write all the same
			stat.Version = zkconn.AnyVersion
		} else if err != nil {
			return err
		}
		err = r.zk.Repeat(r.ctx, zkconn.Op{Type: zkconn.Set, Path: node, Version: stat.Version, Data: order.Revocation(data)})
		if !errors.Is(err, zkconn.ErrBadVersion) {
			return err
		}
	}
}

// change calls write with the node's whole path, if it is in the queue.
func change(ctx context.Context, s *session.Session, path, node string, write func(r *reader, node string) error) error {
	path, err := zpath.Clean(path)
	if err != nil {
		return err
	}
	_, err = read(ctx, s, func(r *reader) (done struct{}, _ error) {
		l, err := r.survey(path)
		if err != nil {
			return done, err
		}
		if !slices.ContainsFunc(l.entries(), func(e Entry) bool { return e.Node == node }) {
			return done, fmt.Errorf("%w: %q", ErrNotQueued, zpath.Join(path, node))
		}
		// If it has gone since, by a first attempt or by its owner, the aim is met.
		return done, ignore(write(r, zpath.Join(path, node)), zkconn.ErrNoNode)
	})
	return err
}
