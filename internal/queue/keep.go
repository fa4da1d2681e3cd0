package queue

import (
	"context"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/lifecycle"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
)

// A node with Spec.Keep stays after its last Unlock, and takes the session's next calls whenever
// they come. It watches its path, and goes as soon as it sees somebody waiting.

// keeping is a node's part in that. It is guarded by engine.mu.
type keeping struct {
	hasKept bool
	idle    *time.Timer
}

// startKeeping is for a node that is being admitted. Idle nodes must not use up the room of those that are needed.
func (n *node) startKeeping() {
	if n.Keep == 0 || n.hasKept || n.life.Joined() == n.seats() || !n.zk.HasRoomToSpare() {
		return
	}
	if other := n.engine.kept[n.Spec]; other != nil {
		other.evict()
	}
	n.engine.kept[n.Spec], n.hasKept, n.life.Keeps = n, true, true
	go n.lookForRivals(n.place, n.tenure)
}

func (n *node) lookForRivals(p *Place, tenure *supervisor.Tenure) {
	// Without a lease the node is of no use, and its watch may be blind.
	ctx, cancel := context.WithCancel(n.ctx)
	stop := context.AfterFunc(tenure.Context(), cancel)
	defer stop()
	defer cancel()
	_ = n.zk.Do(ctx, func(ctx context.Context) error { // whatever ends it, the node must go
		for {
			children, changed, err := n.zk.Conn.WatchChildren(ctx, p.Path)
			if err != nil {
				return err
			}
			if holdsUp, err := n.rule.HoldsUp(ctx, p, children); holdsUp || err != nil {
				p.sawRivals(1)
				return err
			}
			if err := n.zk.Await(ctx, changed); err != nil {
				return err
			}
		}
	})
	n.update(n.evict)
}

// rest starts the time for which the node stays with no caller.
func (n *node) rest() {
	if n.idle != nil {
		n.idle.Reset(n.Keep)
		return
	}
	n.idle = time.AfterFunc(n.Keep, func() {
		n.update(func() {
			if n.life.Phase() == lifecycle.Kept {
				n.evict()
			}
		})
	})
}

// evict lets the node go with the callers that it has.
func (n *node) evict() {
	n.stopKeeping()
	n.do(n.life.Evict())
}

func (n *node) stopKeeping() {
	if n.hasKept && n.engine.kept[n.Spec] == n {
		delete(n.engine.kept, n.Spec)
	}
	if n.idle != nil {
		n.idle.Stop()
	}
}

// keptFor returns the kept node that req can have a turn on, if there is one.
func (e *Engine) keptFor(zk *supervisor.ZKSession, req *Request) *node {
	if req.Keep == 0 {
		return nil
	}
	if n := e.kept[req.Spec]; n != nil && n.zk == zk && n.life.Failure() == nil {
		return n
	}
	return nil
}
