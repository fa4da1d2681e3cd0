package inspect

import (
	"context"
	"errors"
	"slices"

	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
	"github.com/zkrecipes/zkrecipes/session"
)

// Location is as much of a path as exists.
type Location struct {
	// Path is the path itself or its nearest ancestor. It is empty if not even the session's chroot exists.
	Path string
	// Children are the names under it, sorted.
	Children []string
}

// Locate tells a free lock from a mistyped path, or from the parent of other locks.
func Locate(ctx context.Context, s *session.Session, path string) (Location, error) {
	path, err := zpath.CleanPrefix(path)
	if err != nil {
		return Location{}, err
	}
	return read(ctx, s, func(r *reader) (Location, error) {
		for at := path; ; at = zpath.Parent(at) {
			children, err := r.bulk.Children(at)
			if !errors.Is(err, zkconn.ErrNoNode) {
				return Location{at, slices.Sorted(slices.Values(order.DropReserved(children)))}, err
			} else if at == "/" {
				return Location{}, nil
			}
		}
	})
}
