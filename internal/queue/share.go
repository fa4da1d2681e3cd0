package queue

import (
	"context"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/batch"
	"github.com/zkrecipes/zkrecipes/internal/lifecycle"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
)

// One node can serve several callers of a session: readers together and writers in turn, with no
// request to the server in between.

// joinWindow is how long after its create is sent a node takes on more callers, and so
// the most by which a caller can pass a node that exists.
const joinWindow = 10 * time.Millisecond

// join is seat, unless it is plain without a request that the call cannot have a turn.
func (e *Engine) join(ctx context.Context, zk *supervisor.ZKSession, req *Request) (*turn, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if req.Name != "" {
		if err := e.claimName(zk, req); err != nil {
			return nil, err
		}
	}
	if req.Try && req.excludesAll() && e.isInTheWay(zk, req) {
		return nil, e.newLocalBusyError(req)
	}
	return e.seat(ctx, zk, req, nil), nil
}

// isInTheWay reports whether the session's own calls rule out an exclusive try.
func (e *Engine) isInTheWay(zk *supervisor.ZKSession, req *Request) bool {
	if n := e.keptFor(zk, req); n != nil {
		return n.life.Phase() != lifecycle.Kept
	}
	l := e.lines[lineKey{req.Spec, true}]
	return l != nil && l.queued >= maxTries && zk.Conn.HeardWithin(zk.Timeout().Silence())
}

// seat gives the caller a turn, on a kept or open node if there is one. A new node's create joins
// party. It needs the engine's lock.
func (e *Engine) seat(ctx context.Context, zk *supervisor.ZKSession, req *Request, party *batch.Party) *turn {
	deadline, _ := ctx.Deadline()
	n := e.keptFor(zk, req)
	if n == nil {
		shares := !e.strict && !req.Alone && !req.Try
		l := e.lineOf(req)
		defer e.move(l)
		n = l.open
		if !shares || n == nil || !n.takesCallers(zk) {
			n = e.newNode(zk, req, deadline, party)
			n.lineUp(l, shares)
			if shares {
				l.open = n
			}
		}
	}
	turn := &turn{node: n, decided: make(chan struct{})}
	n.do(n.life.Join(turn))
	n.callerJoined.Broadcast()
	n.outlast(deadline)
	if n.life.Joined() == n.seats() {
		n.stopSharing()
		n.stopGathering()
		n.evict()
	}
	return turn
}

func (n *node) takesCallers(zk *supervisor.ZKSession) bool {
	return n.zk == zk && n.life.Failure() == nil && n.windowLeft() >= 0
}

func (n *node) windowLeft() time.Duration {
	if sent := n.sent.Load(); sent != nil {
		return joinWindow - time.Since(*sent)
	}
	return joinWindow
}

// seats is the most callers that the node takes, or 0 for any number.
func (n *node) seats() int {
	switch {
	case n.Marker.Shared():
		return 0
	case n.Together:
		return maxQueued
	}
	return order.TurnsPerNode
}

func (n *node) stopSharing() {
	if n.line.open == n {
		n.line.open = nil
		n.engine.move(n.line)
	}
}

// isTrusted reports whether the rule's last answer still stands with no request: the lease has not
// lapsed since, and the server has spoken lately, so a deletion would have been heard of.
//
// "Lately" grows with the time that the create took, which keeps the listings that silence
// calls for to a tenth of the time on a slow link.
func (n *node) isTrusted() bool {
	lately := min(joinWindow+10*n.place.Known.Sub(*n.sent.Load()), watchDelay)
	if n.life.Keeps { // it is meant for calls with silence between them
		lately = watchDelay
	}
	return n.tenure.Err() == nil && n.zk.Conn.HeardWithin(lately)
}
