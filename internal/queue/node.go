package queue

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/zkrecipes/zkrecipes/internal/batch"
	"github.com/zkrecipes/zkrecipes/internal/lifecycle"
	"github.com/zkrecipes/zkrecipes/internal/notify"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
)

// node carries out the steps of one lifecycle.Node. Its I/O runs on goroutines of its own, so a
// caller can leave at any moment. A node that holds has no goroutine.
type node struct {
	Spec
	engine        *Engine
	zk            *supervisor.ZKSession
	rule          Rule
	try           bool
	mayShareToken bool
	isTentative   bool
	id            uuid.UUID
	ctx           context.Context // ends when the last caller has left
	cancel        context.CancelFunc
	sent          atomic.Pointer[time.Time] // when its create was first sent
	deadline      atomic.Int64              // its callers' latest, in Unix nanoseconds; 0 if one has none
	// In a party, seat is that of its next write, and blocked tells if it must wait.
	seat    *batch.Seat
	blocked chan struct{}

	// Guarded by engine.mu.
	life          lifecycle.Node[*turn]
	place         *Place
	holds         []*Hold            // not yet released
	tenure        *supervisor.Tenure // in which the rule last admitted it
	token         int64              // of its latest turn
	unfollow      func() bool        // stops following that tenure
	ageTimer      *time.Timer        // see watchLater
	aged          bool               // it has lived for watchDelay
	callerJoined  notify.Condition
	expectsRivals bool
	party         *batch.Party // for a delete that the event under way may start
	gone          *outcome     // of the delete, from when the node closes
	downgrade     *outcome     // from when one starts
	lining
	keeping
	passing
}

func (e *Engine) newNode(zk *supervisor.ZKSession, req *Request, deadline time.Time, party *batch.Party) *node {
	n := &node{
		Spec: req.Spec, engine: e, zk: zk, rule: req.Rule, try: req.Try, mayShareToken: req.MayShareToken, isTentative: req.isTentative,
		expectsRivals: req.ExpectsRivals, seat: zk.Seat(party), id: uuid.Must(uuid.NewRandomFromReader(e.random)),
	}
	n.id[6] = order.UUIDVersion<<4 | n.id[6]&0x0f
	n.life.Together, n.life.MayDowngrade = req.holdsTogether(), req.ReadMarker != ""
	n.ctx, n.cancel = context.WithCancel(context.Background())
	if party != nil {
		n.blocked = make(chan struct{}, 1)
	}
	if !deadline.IsZero() {
		n.deadline.Store(deadline.UnixNano())
	}
	return n
}

// update runs change under the engine's lock.
func (n *node) update(change func()) {
	n.engine.mu.Lock()
	defer n.engine.mu.Unlock()
	change()
}

func (n *node) fail(err error) { n.update(func() { n.do(n.life.Fail(err)) }) }

// do carries out a step. It needs the engine's lock, so it only starts the I/O.
func (n *node) do(step lifecycle.Step[*turn]) {
	for _, t := range step.Grant {
		n.grant(t, step.Turn)
	}
	for _, t := range step.Refuse {
		t.err = n.life.Failure()
		close(t.decided)
	}
	for rest := step.Do; rest != 0; rest &= rest - 1 {
		switch lowest := rest & -rest; lowest {
		case lifecycle.Lose:
			n.loseHolds()
		case lifecycle.Close:
			n.close()
		case lifecycle.Create:
			n.zk.Go(n.run)
		case lifecycle.Ask:
			go n.wait(n.place)
		case lifecycle.WatchLater:
			n.watchLater()
		case lifecycle.Watch:
			go n.watch(n.place)
		case lifecycle.Downgrade:
			n.startDowngrade()
		case lifecycle.Keep:
			n.rest()
		case lifecycle.Delete:
			n.startDelete()
		case lifecycle.Finish:
			n.finish()
		case lifecycle.Check:
			n.do(n.life.Checked(n.isTrusted()))
		}
	}
}

// joinParty has a delete join party, if it starts before leave is called. It needs the engine's lock.
func (n *node) joinParty(party *batch.Party) (leave func()) {
	n.party = party
	return func() { n.party = nil }
}

// prefix is the node's name before the server adds its number.
func (n *node) prefix(marker order.Marker) string {
	if n.Name != "" {
		return n.Name
	} else if n.Member {
		return order.MemberName(n.id.String())
	}
	return order.Prefix(n.id.String(), marker)
}

// marker is what its first name is marked with.
func (n *node) marker() order.Marker {
	if n.Keep > 0 {
		return n.Marker.Kept()
	} else if n.isTentative {
		return n.Marker.MarkTentative()
	}
	return n.Marker
}
