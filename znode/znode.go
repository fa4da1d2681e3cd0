// Package znode is ordinary ZooKeeper data on a supervised session: reads, writes, watches,
// transactions that a lock can guard, and ephemeral nodes that are bound to the lease.
//
// A call goes on through reconnects and expiry until its context ends. It fails with
// recipes.ErrUnavailable when there has been no session for a whole session timeout.
// No write is applied twice: where that cannot be told, the error is [ErrOutcomeUnknown].
package znode

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/internal/store"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

// Errors to test for with errors.Is, beside those of package recipes.
var (
	// ErrOutcomeUnknown means that a write was sent, and the connection, the session or the
	// call's context ended before its answer. After any other error, nothing was written.
	ErrOutcomeUnknown = store.ErrOutcomeUnknown
	// ErrExists means that a [Create] found its node.
	ErrExists = store.ErrExists
	// ErrNotFound means that a [Delete] or [Check] found no node.
	ErrNotFound = store.ErrNotFound
	// ErrChanged means that a [Check] found another version.
	ErrChanged = store.ErrChanged
	// ErrNotEmpty means that a node cannot be deleted because it has children.
	ErrNotEmpty = store.ErrNotEmpty
)

// NoVersion is the Version of a node that does not exist.
const NoVersion = store.NoVersion

// Value is a node as it was read.
type Value struct {
	// Path is relative to the chroot.
	Path string
	// Data is the caller's to keep or change.
	Data []byte
	// Version counts the writes since the node was created. [Check] takes it.
	Version int32
	Exists  bool
}

func valueOf(s store.State) Value {
	if !s.Exists {
		return Value{Path: s.Path, Version: NoVersion}
	}
	return Value{Path: s.Path, Data: bytes.Clone(s.Data), Version: s.Version, Exists: true}
}

// Node names a node. It has no state of its own, so it is cheap to make and safe for concurrent use.
type Node struct {
	engine *queue.Engine
	path   string
	err    error
}

// New returns the node at path. It does no I/O, and leaves a bad path for the first call to report.
func New(s *session.Session, path string) *Node {
	clean, err := zpath.CleanPrefix(path)
	return &Node{(*queue.Engine)(s), clean, err}
}

// call runs a read on the live session.
func call[T any](ctx context.Context, n *Node, read func(context.Context, *zkconn.Conn) (T, error)) (none T, _ error) {
	if n.err != nil {
		return none, n.err
	}
	return supervisor.Call(ctx, n.engine.Supervisor(), func(ctx context.Context, zk *supervisor.ZKSession) (T, error) {
		return read(ctx, zk.Conn)
	})
}

// Get reads the node. A missing one is no error. The answer has all that this session has written or
// seen, and all that earlier holders of its locks wrote. For anybody else's last moments, call Sync first.
func (n *Node) Get(ctx context.Context) (Value, error) {
	state, err := call(ctx, n, func(ctx context.Context, conn *zkconn.Conn) (store.State, error) {
		return store.Read(ctx, conn, n.path)
	})
	return valueOf(state), err
}

// Sync makes the session's server catch up with the ensemble's leader.
func (n *Node) Sync(ctx context.Context) error {
	_, err := call(ctx, n, func(ctx context.Context, conn *zkconn.Conn) (struct{}, error) { return struct{}{}, conn.Sync(ctx) })
	return err
}

// Children returns the names of the node's children, in order. A missing node has none.
func (n *Node) Children(ctx context.Context) ([]string, error) {
	return call(ctx, n, func(ctx context.Context, conn *zkconn.Conn) ([]string, error) {
		if err := conn.Sync(ctx); err != nil {
			return nil, err
		}
		names, err := conn.Children(ctx, n.path)
		if errors.Is(err, zkconn.ErrNoNode) {
			return nil, nil
		}
		return slices.Sorted(slices.Values(order.HideReserved(n.path, names))), err
	})
}

// Set gives the node this data. It creates the node and its parents, as persistent ones, if need be.
// A path that exists only for the locks under it is refused with recipes.ErrInvalidPath.
func (n *Node) Set(ctx context.Context, data []byte) error {
	if n.err != nil {
		return n.err
	}
	return n.engine.Store().Set(ctx, n.path, data)
}

// Update is Set with what fn makes of the node's data, which is nil for a missing node. If somebody
// else writes in between, fn is called again, so it should have no other effect. An error
// from fn is returned, and nothing is written. A session's concurrent updates share one write.
func (n *Node) Update(ctx context.Context, fn func(old []byte) ([]byte, error)) error {
	if n.err != nil {
		return n.err
	} else if fn == nil {
		return fmt.Errorf("%w: the function for updating %q is nil", recipes.ErrInvalidArgument, n.path)
	}
	return n.engine.Store().Update(ctx, n.path, fn)
}

// Delete deletes the node. A missing one is no error, and one with children gets [ErrNotEmpty].
// The container of a lock or group is refused with recipes.ErrInvalidPath.
func (n *Node) Delete(ctx context.Context) error {
	if n.err != nil {
		return n.err
	}
	if err := Commit(ctx, (*session.Session)(n.engine), Delete(n.path)); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}

// Watch yields the node as it is, and then after each change. A slow reader skips states, and always
// ends on the latest. It yields recipes.ErrUnavailable in a long outage, and goes on. It stops
// after any other error, and without one when ctx ends.
func (n *Node) Watch(ctx context.Context) iter.Seq2[Value, error] {
	return watch(n, n.engine.Store().Watch(ctx, n.path), valueOf)
}

// WatchChildren is Watch for the node's children, in order of name, with their data. It yields
// them all whenever one comes, goes or changes.
func (n *Node) WatchChildren(ctx context.Context) iter.Seq2[[]Value, error] {
	return watch(n, n.engine.Store().WatchChildren(ctx, n.path), func(states []store.State) []Value {
		values := make([]Value, len(states))
		for i, state := range states {
			values[i] = valueOf(state)
		}
		return values
	})
}

func watch[S, V any](n *Node, states iter.Seq2[S, error], convert func(S) V) iter.Seq2[V, error] {
	return func(yield func(V, error) bool) {
		if n.err != nil {
			yield(*new(V), n.err)
			return
		}
		for state, err := range states {
			if !yield(convert(state), err) {
				return
			}
		}
	}
}
