package queue

import (
	"context"

	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
)

// When its blocker goes, a waiter must list again, since the blocker may only have given up. A baton
// spares it that: a child that an exclusive holder creates and deletes in the transaction that deletes
// its node. Nothing is ahead of such a holder, so nothing is then ahead of whoever waited for it.

// relay is a waiter's watch for its blocker's baton.
type relay struct {
	*zkconn.Relay
	stop context.CancelFunc
}

// longQueue is the number of rivals from which hand-overs bound a path's throughput.
const longQueue = 4

// isUrgent reports whether a quicker hand-over is worth more work for the servers. A session
// whose writes go in crowds has other calls to get on with, unless many wait for this very path.
func (p *Place) isUrgent() bool { return !p.crowded || p.rivals.Load() >= longQueue }

// watchBlocker is Conn.WatchNode, and watches for the blocker's baton too if it could send one.
func (p *Place) watchBlocker(ctx context.Context, blocker order.Contender) (<-chan struct{}, error) {
	conn, baton := p.ZK.Conn, order.BatonOf(blocker.Name)
	if baton == "" || blocker.Shared() || !p.isUrgent() {
		return conn.WatchNode(ctx, p.Path+"/"+blocker.Name)
	}
	ctx, stop := context.WithCancel(ctx)
	watches, err := conn.WatchRelay(ctx, p.Path+"/"+baton, p.Node(), p.Path+"/"+blocker.Name)
	if err != nil {
		stop()
		return nil, err
	}
	p.relay = relay{watches, stop}
	return watches.Changed(), nil
}

// takeBaton ends the last watchBlocker, and reports whether the baton has come.
func (p *Place) takeBaton() bool {
	r := p.relay
	if r.Relay == nil {
		return false
	}
	p.relay = relay{}
	defer r.stop()
	return r.Passed()
}

// passesBaton reports whether the node, which has closed, lets go with a baton. It needs the engine's lock.
func (n *node) passesBaton() bool {
	hasHeld := n.token != 0 && n.life.Failure() == nil
	exclusive := n.rule == InOrder{} && !n.Marker.Shared() && n.downgrade == nil
	// Beside a long hold, the cost of a baton that nobody takes is nothing.
	return hasHeld && exclusive && (n.aged || (n.expectsRivals || n.place.isContended()) && n.place.isUrgent())
}

// baton returns the ops that go before the node's delete.
func (p *Place) baton() []zkconn.Op {
	create := zkconn.Op{Type: zkconn.CreatePersistent, Path: p.Path + "/" + order.BatonOf(p.Name)}
	return []zkconn.Op{create, create.Undo()}
}
