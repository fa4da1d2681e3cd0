package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
)

// NoVersion is the version of a node that does not exist.
const NoVersion = -2

// Guard is a hold that a transaction depends on.
type Guard interface {
	// Freeze keeps the hold from passing to anybody else until thaw is called. It returns the
	// hold's nodes, or why it has ended.
	Freeze(zk *supervisor.ZKSession) (nodes []string, thaw func(), _ error)
}

// transaction is one call of Commit.
type transaction struct {
	claim
	ops    []zkconn.Op
	guards []Guard
	// needsParents means that a create has found no parent.
	needsParents bool
}

// Commit applies ops, all or none, if the guards still hold. Among the ops, a Set also creates its node.
func (s *Store) Commit(ctx context.Context, ops []zkconn.Op, guards []Guard) error {
	t := &transaction{ops: ops, guards: guards}
	// The caller waits for the result and not for the session, whose end says nothing about the write.
	done := make(chan error, 1)
	go func() {
		_, err := supervisor.Attempt(ctx, s.supervisor, func(zk *supervisor.ZKSession) (struct{}, error) {
			for {
				if err := t.try(ctx, zk); !errors.Is(err, errAgain) {
					return struct{}{}, err
				}
			}
		})
		done <- err
	}()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		err = errs.OfContext(ctx)
	}
	if err != nil {
		return t.giveUp(err)
	}
	return nil
}

var errAgain = errors.New("what was read is out of date")

func (t *transaction) try(ctx context.Context, zk *supervisor.ZKSession) error {
	before, err := t.read(ctx, zk.Conn)
	if err != nil {
		return err
	}
	steps, err := t.plan(ctx, zk.Conn, before)
	if err != nil {
		return err
	}
	held, thaw, err := t.freeze(zk)
	if err != nil {
		return err
	}
	defer thaw()
	ops := slices.Clone(held)
	for _, s := range steps {
		ops = append(ops, s.Op)
	}
	w := &write{zk: zk, claims: []*claim{&t.claim}}
	result, err := w.send(ctx, ops)
	switch {
	case errors.Is(err, zkconn.ErrInterrupted):
		return t.afterLostReply(w, steps, before)
	case !zkconn.OutOfDate(err) || result.Failed < 0:
		return err
	case result.Failed < len(held):
		return t.whyNotHeld(zk, held[result.Failed])
	}
	return t.explain(steps[result.Failed-len(held)], err)
}

// read returns the nodes that are to be set or deleted.
func (t *transaction) read(ctx context.Context, conn *zkconn.Conn) (map[string]State, error) {
	var paths []string
	for _, op := range t.ops {
		if op.Type == zkconn.Set || op.Type == zkconn.Delete {
			paths = append(paths, op.Path)
		}
	}
	states, err := each(paths, func(path string) (State, error) { return Read(ctx, conn, path) })
	byPath := make(map[string]State, len(states))
	for _, state := range states {
		byPath[state.Path] = state
	}
	return byPath, err
}

// freeze returns the checks of the guards' nodes.
func (t *transaction) freeze(zk *supervisor.ZKSession) (checks []zkconn.Op, thaw func(), _ error) {
	var thaws []func()
	thaw = func() {
		for _, one := range thaws {
			one()
		}
	}
	for _, guard := range t.guards {
		nodes, one, err := guard.Freeze(zk)
		if err != nil {
			thaw()
			return nil, nil, errs.Inherited(err)
		}
		thaws = append(thaws, one)
		for _, node := range nodes {
			checks = append(checks, zkconn.Op{Type: zkconn.Check, Path: node, Version: zkconn.AnyVersion})
		}
	}
	return checks, thaw, nil
}

// whyNotHeld is for a guard's node that is missing. A downgrade may only have swapped it.
func (t *transaction) whyNotHeld(zk *supervisor.ZKSession, failed zkconn.Op) error {
	checks, thaw, err := t.freeze(zk)
	if err != nil {
		return err
	}
	thaw()
	if slices.ContainsFunc(checks, func(op zkconn.Op) bool { return op.Path == failed.Path }) {
		return errs.NewDeletedError(failed.Path)
	}
	return errAgain
}

func (t *transaction) explain(failed step, err error) error {
	missing := errors.Is(err, zkconn.ErrNoNode)
	creates := failed.Type == zkconn.CreatePersistent
	switch {
	case creates && missing && !t.deletesAbove(failed.Path):
		t.needsParents = true
		return errAgain
	case creates && missing:
		return fmt.Errorf("%w: the transaction deletes a parent of %q, and then creates that", errs.ErrInvalidArgument, failed.Path)
	case !failed.asked:
		return errAgain
	}
	refusal := map[error]error{
		zkconn.ErrNoNode: ErrNotFound, zkconn.ErrNodeExists: ErrExists, zkconn.ErrBadVersion: ErrChanged, zkconn.ErrNotEmpty: ErrNotEmpty,
	}[err]
	if failed.Version == NoVersion {
		refusal = ErrChanged
	}
	return fmt.Errorf("%w: %q", cmp.Or(refusal, err), failed.Path)
}

func (t *transaction) deletesAbove(path string) bool {
	return slices.ContainsFunc(t.ops, func(op zkconn.Op) bool { return op.Type == zkconn.Delete && strings.HasPrefix(path, op.Path+"/") })
}

// afterLostReply tries again if any node shows that the transaction was not applied.
func (t *transaction) afterLostReply(w *write, steps []step, before map[string]State) error {
	writes := slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return s.Type == zkconn.Check })
	outcome := notApplied
	for _, s := range writes {
		outcome = unknown
		if state, wasRead := before[s.Path]; wasRead {
			outcome = inquire(w.zk.Conn, s.Op, state)
		}
		if outcome == notApplied {
			break
		}
	}
	switch {
	case outcome == notApplied:
		w.failed()
		return errAgain
	case outcome == asIfApplied && len(t.ops) == 1 && len(t.guards) == 0:
		return nil
	}
	return errLostReply
}
