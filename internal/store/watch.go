package store

import (
	"context"
	"iter"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
)

// parallelReads bounds the reads that one call has in flight.
const parallelReads = 64

func same(a, b State) bool { return a.Path == b.Path && a.Exists == b.Exists && a.Mzxid == b.Mzxid }

// Watch yields the node and then each change, as supervisor.Observe does.
func (s *Store) Watch(ctx context.Context, path string) iter.Seq2[State, error] {
	return supervisor.Observe(ctx, s.supervisor, func(ctx context.Context, zk *supervisor.ZKSession) (State, []<-chan struct{}, error) {
		node, err := watch(ctx, zk.Conn, path)
		if err == nil && !node.Exists {
			node.changed, err = zk.Conn.WatchExistence(ctx, path)
			if err == nil { // it may have come in between
				node.State, err = Read(ctx, zk.Conn, path)
			}
		}
		return node.State, []<-chan struct{}{node.changed}, err
	}, same)
}

// WatchChildren yields the children, in order of name, and again when any comes, goes or changes.
// A watch that still stands has its node's data, so only those that have changed are read again.
func (s *Store) WatchChildren(ctx context.Context, path string) iter.Seq2[[]State, error] {
	look := func(ctx context.Context, zk *supervisor.ZKSession) (states []State, _ []<-chan struct{}, _ error) {
		names, changed, err := zk.Conn.WatchPath(ctx, path)
		if err != nil {
			return nil, nil, err
		}
		children, err := each(order.HideReserved(path, names), func(name string) (watched, error) { return watch(ctx, zk.Conn, zpath.Join(path, name)) })
		changes := []<-chan struct{}{changed}
		for _, child := range children {
			if child.Exists { // if not, the list is about to change
				states, changes = append(states, child.State), append(changes, child.changed)
			}
		}
		return states, changes, err
	}
	return supervisor.Observe(ctx, s.supervisor, look, func(a, b []State) bool { return slices.EqualFunc(a, b, same) })
}

// watched is a node as it is until changed is closed.
type watched struct {
	State
	changed <-chan struct{}
}

func watch(ctx context.Context, conn *zkconn.Conn, path string) (watched, error) {
	data, stat, changed, err := conn.WatchData(ctx, path)
	state, err := stateOf(path, data, stat, err)
	return watched{state, changed}, err
}

// each calls read for many nodes side by side, and returns the results in the order of their names.
func each[T any](names []string, read func(name string) (T, error)) ([]T, error) {
	results := make([]T, len(names))
	var reads errgroup.Group
	reads.SetLimit(parallelReads)
	for i, name := range names {
		reads.Go(func() (err error) {
			results[i], err = read(name)
			return err
		})
	}
	return results, reads.Wait()
}
