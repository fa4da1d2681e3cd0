package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/batch"
	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
)

// Place is one ephemeral node of ours. Its methods see a write through to a known
// outcome, whatever the connection does, so no node is ever forgotten.
type Place struct {
	ZK    *supervisor.ZKSession
	Path  string
	Name  string
	Czxid int64
	// Known is when we learned that the node exists.
	Known time.Time
	// First means that the node was created together with its path, so nothing is ahead of it.
	First bool
	// Persistent means that the caller asked for a path that stays.
	Persistent bool
	sent       time.Time              // when its create first was
	crowded    bool                   // many writes went with its create
	rivals     atomic.Int32           // the most that a listing has shown
	holderName atomic.Pointer[string] // see RecordHolder
	// These are for the goroutine that asks the rule.
	blocked chan<- struct{} // node.blocked
	listing []string        // that came with the create, until it is used
	relay   relay
	named   bool // by the caller, so another's node can have the same name
	relinkState
}

// Node is the node's full path.
func (p *Place) Node() string { return zpath.Join(p.Path, p.Name) }

func (p *Place) sawRivals(count int) { p.rivals.Store(max(p.rivals.Load(), int32(count))) }
func (p *Place) isContended() bool   { return p.rivals.Load() > 0 }

// Listing returns, once, the path's children as they were when the node was created. It is nil if they are not known.
func (p *Place) Listing() (children []string) {
	children, p.listing = p.listing, nil
	return children
}

// children lists the path as cheaply as it can.
func (p *Place) children(ctx context.Context) ([]string, error) {
	listing := p.Listing()
	switch {
	case listing != nil:
		return listing, nil
	case p.isUrgent(): // the time counts, and the list may be long
		return p.ZK.Conn.Children(ctx, p.Path)
	}
	return p.ZK.Conn.ChildrenInBulk(ctx, p.Path)
}

// session is the context of requests that no caller's leaving may withdraw.
func (p *Place) session() context.Context { return p.ZK.Conn.Context() }

// errNotCreated means that a create whose reply was lost did not happen.
var errNotCreated = errors.New("not created")

// find completes p, whose Name is only a prefix, from what the server has.
func (p *Place) find() error {
	if p.named {
		err := p.verify()
		if errors.Is(err, errs.ErrDeleted) {
			return errNotCreated
		}
		return err
	}
	children, err := p.ZK.Conn.Children(p.session(), p.Path)
	if err != nil && !errors.Is(err, zkconn.ErrNoNode) {
		return err
	}
	i := slices.IndexFunc(children, func(name string) bool { return strings.HasPrefix(name, p.Name) })
	if i < 0 {
		return errNotCreated
	}
	p.Name = children[i]
	stat, exists, err := p.ZK.Conn.Stat(p.session(), p.Node())
	p.Czxid = stat.Czxid
	if err == nil && !exists {
		return p.NewDeletedError()
	}
	return err
}

// checkNumber refuses a node whose number cannot be trusted to be unique.
func (p *Place) checkNumber(prefix string) error {
	if suffix := p.Name[len(prefix):]; suffix != "" && order.Exhausted(suffix) {
		return fmt.Errorf("%w: the sequence counter of %q has reached 2147483647; "+
			"delete the path while it has no children, and it starts again at 0", errs.ErrLimit, p.Path)
	}
	return nil
}

// removal is what goes with the delete of a node.
type removal struct {
	baton bool
	seat  *batch.Seat
}

// remove deletes the node. It returns errs.ErrDeleted if someone else got there first.
func (p *Place) remove(how removal) error {
	var baton []zkconn.Op
	if how.baton {
		baton = p.baton()
	}
	for retried := false; ; {
		err := p.verify()
		if err == nil {
			var result zkconn.Result
			result, err = p.ZK.Commit(p.session(), batch.Write{Ops: append(baton, zkconn.Op{Type: zkconn.Delete, Path: p.Node()}), Seat: how.seat})
			if errors.Is(err, zkconn.ErrInterrupted) {
				retried = true
				continue
			} else if err != nil && baton != nil && result.Failed < len(baton) { // an ACL or a quota may allow the delete alone
				baton = nil
				continue
			}
		}
		err = p.MapNoNodeError(err)
		if retried && errors.Is(err, errs.ErrDeleted) {
			return nil
		}
		return err
	}
}

// replace swaps the node for one of another name, in one transaction.
func (p *Place) replace(name string, data []byte) (*Place, error) {
	next := &Place{ZK: p.ZK, Path: p.Path, Name: name, Czxid: p.Czxid, Known: p.Known, Persistent: p.Persistent}
	next.dataLock = p.dataLock
	err := p.ZK.Repeat(p.session(),
		zkconn.Op{Type: zkconn.CreateEphemeral, Path: next.Node(), Data: data, Relink: true},
		zkconn.Op{Type: zkconn.Delete, Path: p.Node()})
	if err == nil || errors.Is(err, zkconn.ErrNodeExists) { // from a try whose reply was lost
		return next, nil
	}
	return p, p.MapNoNodeError(err)
}

// NewDeletedError returns errs.ErrDeleted with the path of p.
func (p *Place) NewDeletedError() error { return errs.NewDeletedError(p.Node()) }

// MapNoNodeError turns zkconn.ErrNoNode, from a request about p or its path, into errs.ErrDeleted.
func (p *Place) MapNoNodeError(err error) error {
	if errors.Is(err, zkconn.ErrNoNode) {
		return p.NewDeletedError()
	}
	return err
}
