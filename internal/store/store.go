// Package store reads and writes plain data nodes for package znode.
//
// A write is sent again only when a read shows that it was not applied. It names the version that
// was read, so it cannot land in a container of ours, whose version is always 0.
package store

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
)

// Package znode publishes and documents these.
var (
	ErrOutcomeUnknown = errs.ErrOutcomeUnknown
	ErrExists         = errors.New("the node exists")
	ErrNotFound       = errors.New("the node does not exist")
	ErrChanged        = errors.New("the node has another version")
	ErrNotEmpty       = errors.New("the node has children")
)

// Store is a session's side of its data nodes.
type Store struct {
	supervisor *supervisor.Supervisor

	// mu guards these, and every queue and update.
	mu     sync.Mutex
	queues map[string]*queue // by path, while there are updates
	// versions has what our last write left each path at. It spares the next Set a read.
	versions map[string]int32
}

// New returns the store of a session.
func New(s *supervisor.Supervisor) *Store {
	return &Store{supervisor: s, queues: map[string]*queue{}, versions: map[string]int32{}}
}

// State is a node as it was read. Callers share Data, and must not change it.
type State struct {
	zkconn.Stat
	Path   string
	Exists bool
	Data   []byte
	// container means that it is one of ours, which is only there for the nodes under it.
	container bool
}

// Read reads a node. A missing one is no error.
func Read(ctx context.Context, conn *zkconn.Conn, path string) (State, error) {
	data, stat, err := conn.Get(ctx, path)
	return stateOf(path, data, stat, err)
}

func stateOf(path string, data []byte, stat zkconn.Stat, err error) (State, error) {
	switch {
	case errors.Is(err, zkconn.ErrNoNode):
		return State{Path: path}, nil
	case string(data) == order.ContainerMark:
		return State{Stat: stat, Path: path, Exists: true, container: true}, nil
	}
	return State{Stat: stat, Path: path, Exists: err == nil, Data: data}, err
}

// CheckData refuses data that would pass for the mark of a container.
func CheckData(data []byte) error {
	if string(data) == order.ContainerMark {
		return fmt.Errorf("%w: the data %q is reserved for the parents of locks", errs.ErrInvalidArgument, data)
	}
	return nil
}

// put returns the op that gives the node this data, provided that it is still as it was read.
func (s State) put(data []byte) (zkconn.Op, error) {
	switch {
	case s.container:
		return zkconn.Op{}, errs.NewContainerError(s.Path)
	case s.Exists:
		return zkconn.Op{Type: zkconn.Set, Path: s.Path, Data: data, Version: s.Version}, nil
	}
	return zkconn.Op{Type: zkconn.CreatePersistent, Path: s.Path, Data: data}, nil
}

// nextVersion is the node's version after one more write.
func (s State) nextVersion() int32 {
	if s.Exists {
		return s.Version + 1
	}
	return 0
}
