package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/batch"
	"github.com/zkrecipes/zkrecipes/internal/clock"
	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/lifecycle"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
)

// This file is the plain recipe, from top to bottom: create a node, wait until nothing that
// conflicts is ahead of it, grant it, and delete it when its callers have left.

// run creates the node and waits for it to hold. It goes on when every caller has left, so that
// a node whose create was sent is always found and deleted.
func (n *node) run() {
	place, err := n.createWithPath(n.create)
	n.seat.Vacate()
	if err == nil {
		place.Known, place.sent, place.blocked = time.Now(), *n.sent.Load(), n.blocked
		err = place.checkNumber(n.prefix(n.marker()))
	}
	n.update(func() {
		n.place = place
		n.do(n.life.Created(err))
		n.letFollowersStart()
	})
	if err == nil {
		n.wait(place)
	}
}

// create makes the node, after parents and in the same transaction. Its name has a fresh
// UUID, by which it is found if the reply is lost.
func (n *node) create(parents []zkconn.Op) (*Place, error) {
	prefix := n.prefix(n.marker())
	p := &Place{ZK: n.zk, Path: n.Path, Name: prefix, First: len(parents) > 0, Persistent: n.Persistent, named: n.Name != ""}
	p.isSequential, p.dataLock = !p.First && !n.Member, make(chan struct{}, 1)
	if p.First && !n.Member {
		p.Name = order.Name(prefix, 0)
	}
	op := zkconn.Op{Type: zkconn.CreateSequential, Path: p.Node(), Data: n.engine.dataOf(n.Data, 0)}
	if !p.isSequential {
		op.Type, op.Relink = zkconn.CreateEphemeral, true
	}
	if p.named {
		op.Data = []byte(n.Data)
	}
	result, err := n.zk.Commit(n.ctx, batch.Write{
		Ops: append(parents, op), Queue: p.Path, Shared: n.mayShareToken && !p.First, List: p.isSequential, Sender: n, Seat: n.seat,
	})
	switch {
	case errors.Is(err, zkconn.ErrInterrupted):
		return p, p.find()
	case errors.Is(err, zkconn.ErrUnmatched):
		return p, cmp.Or(p.find(), err) // found only to be deleted
	case n.isTaken(result, len(parents)+1, err):
		return nil, errNameTaken
	case err != nil:
		return nil, err
	case p.isSequential:
		p.Name = result.Names[0]
	}
	p.Czxid, p.crowded, p.createLink = result.Zxid, result.Crowded, result.Link
	if p.First {
		p.listing = []string{p.Name}
	} else if listing := result.Listings[p.Path]; slices.Contains(listing, p.Name) {
		p.listing = listing
	}
	return p, nil
}

// wait asks the rule until it admits the place and there is lease to grant it on.
func (n *node) wait(place *Place) {
	ctx, stopWatches := context.WithCancel(n.ctx)
	defer stopWatches()
	var starving <-chan time.Time
	for ctx.Err() == nil {
		changed, err := n.rule.Admit(ctx, place, n.try)
		if err != nil {
			n.fail(err)
			return
		}
		if changed == nil {
			changed = n.admit()
			if changed == nil {
				return
			} else if starving == nil {
				starving = time.After(2 * n.zk.Timeout().Round())
			}
		}
		place.notifyBlocked()
		select {
		case <-changed:
		case <-starving: // everybody behind us waits for a lease that is not coming
			n.zk.Starve()
			n.fail(errs.ErrLapsed)
			return
		case <-ctx.Done():
		case <-n.zk.Context().Done():
			return
		}
	}
}

// Admit implements Rule: it lists the path, and watches the nearest node that p waits for.
func (InOrder) Admit(ctx context.Context, p *Place, try bool) (<-chan struct{}, error) {
	passed := p.takeBaton()
	if passed {
		return nil, nil
	}
	for conn := p.ZK.Conn; ; {
		children, err := p.children(ctx)
		if err != nil && !errors.Is(err, zkconn.ErrNoNode) {
			return nil, err
		}
		own, err := order.StandingOf(p.Name, children, lookUp(ctx, conn, p.Path))
		if err == nil {
			err = checkIncompatibleContenders(ctx, p, own.Incompatible)
		}
		p.sawRivals(own.Ahead + own.Behind)
		if own.Blocker.Name != "" {
			p.RecordHolder(own.Head.Name)
		}
		switch {
		case err != nil:
			return nil, err
		case !own.Listed:
			return nil, p.NewDeletedError()
		case own.Ahead > MaxAhead:
			return nil, fmt.Errorf("%w: more than %d nodes are queued on %q", errs.ErrLimit, MaxAhead, p.Path)
		case own.Blocker.Name == "":
			return nil, nil
		case try:
			changed := p.waitForTransientPredecessor(ctx, own.Blocker)
			if changed {
				continue
			}
			return nil, fmt.Errorf("%w: %q", errs.ErrBusy, p.Path)
		}
		// When the blocker goes without a baton we list again: it may have downgraded, or given up.
		changed, err := p.watchBlocker(ctx, own.Blocker)
		if !errors.Is(err, zkconn.ErrNoNode) {
			return changed, err
		}
	}
}

// admit lets the node hold. If the lease is too short for that, it returns a channel to wait on.
func (n *node) admit() (renewed <-chan struct{}) {
	n.engine.mu.Lock()
	defer n.engine.mu.Unlock()
	if n.life.Phase() != lifecycle.Waiting {
		return nil
	}
	tenure, renewed := n.zk.Tenure()
	if tenure == nil {
		return renewed
	}
	n.follow(tenure)
	n.leaveLine(true)
	n.startKeeping()
	n.do(n.life.Admitted())
	return nil
}

// grant wakes a caller, who then makes its Hold. Its token rises with the node's czxid and with its turn.
func (n *node) grant(t *turn, number int) {
	n.token = order.Token(n.place.Czxid, number)
	t.tenure, t.token = n.tenure, n.token
	close(t.decided)
}

// delete removes the node from ZooKeeper, which wakes whoever waits for it.
func (n *node) delete(how removal) {
	place := n.place // it no longer changes
	var err error
	if place != nil {
		err = place.remove(how)
		n.engine.paths.noteContention(n.Path, place.isContended())
		if tidier, tidies := n.rule.(Tidier); tidies {
			tidier.Tidy(place)
		}
	}
	how.seat.Vacate()
	refused := func() bool { return err != nil && !errors.Is(err, errs.ErrDeleted) }
	if refused() {
		defer n.freeRoom()
	} else {
		n.freeRoom()
	}
	n.update(func() {
		n.gone.err = err
		n.do(n.life.Deleted())
	})
	// The caller has got its refusal. The node blocks everybody, though, and ACLs get mended.
	for refused() && clock.Sleep(n.zk.Context(), time.Duration(n.zk.Timeout())/2) {
		err = place.remove(removal{})
	}
}
