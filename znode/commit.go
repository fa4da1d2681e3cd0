package znode

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/internal/store"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

// Op is one step of a [Commit].
type Op struct {
	op   zkconn.Op
	hold Hold
	err  error
}

func newOp(kind zkconn.OpType, path string, data []byte, version int32) Op {
	clean, err := zpath.CleanPrefix(path)
	if clean == "/" && (kind == zkconn.Delete || kind == zkconn.CreatePersistent) {
		err = fmt.Errorf("%w %q: the root cannot be created or deleted", recipes.ErrInvalidPath, path)
	}
	return Op{op: zkconn.Op{Type: kind, Path: clean, Data: bytes.Clone(data), Version: version}, err: cmp.Or(err, store.CheckData(data))}
}

// Create creates a persistent node and its missing parents. It fails with [ErrExists].
func Create(path string, data []byte) Op { return newOp(zkconn.CreatePersistent, path, data, 0) }

// Set does what [Node.Set] does.
func Set(path string, data []byte) Op { return newOp(zkconn.Set, path, data, 0) }

// Delete deletes a node. It fails with [ErrNotFound] or [ErrNotEmpty], and refuses a container as [Node.Delete] does.
func Delete(path string) Op { return newOp(zkconn.Delete, path, nil, 0) }

// Check fails with [ErrChanged] or [ErrNotFound] unless the node has this version, as a [Value] gives it.
// [NoVersion] demands that the node does not exist, and -1 that it does.
func Check(path string, version int32) Op { return newOp(zkconn.Check, path, nil, version) }

// Hold is a *recipes.Hold, a *leader.Term or a *multilock.Hold.
type Hold interface {
	Context() context.Context
	ValidUntil() time.Time
}

// Held fails unless h still holds when the ensemble applies the transaction. The error is then
// recipes.ErrLost or recipes.ErrNotHeld. The hold must be of the session that commits.
//
// If h is unlocked while the transaction is in flight, the lock passes on only once its outcome is known.
func Held(h Hold) Op {
	if value := reflect.ValueOf(h); h == nil || value.Kind() == reflect.Pointer && value.IsNil() {
		return Op{err: fmt.Errorf("%w: the hold is nil", recipes.ErrInvalidArgument)}
	}
	return Op{hold: h}
}

// Commit applies ops in order as one transaction: all of them or none. Together they must fit one request.
func Commit(ctx context.Context, s *session.Session, ops ...Op) error {
	engine := (*queue.Engine)(s)
	var changes []zkconn.Op
	var guards []store.Guard
	for _, op := range ops {
		switch {
		case op.err != nil:
			return op.err
		case op.hold != nil:
			h, err := engine.HoldOf(op.hold.Context())
			if err != nil {
				return err
			}
			// Under the hold's own context, the call would otherwise say only that it was cancelled.
			if err := h.Err(); err != nil {
				return err
			}
			guards = append(guards, h)
		case op.op.Path == "":
			return fmt.Errorf("%w: an Op must come from Create, Set, Delete, Check or Held", recipes.ErrInvalidArgument)
		default:
			changes = append(changes, op.op)
		}
	}
	if len(ops) == 0 {
		return nil
	}
	return engine.Store().Commit(ctx, changes, guards)
}
