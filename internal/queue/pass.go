package queue

import (
	"container/list"
	"context"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/lifecycle"
	"github.com/zkrecipes/zkrecipes/internal/notify"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
)

// A semaphore's permit can pass in memory. Its callers cannot queue on its node as a mutex's do, since
// another permit may come free first. So they go the usual way, and a permit that is released meanwhile
// calls the oldest of them back, if that passes no rival by more than joinWindow.

// pool is a session's permits of one kind, and the callers who hope for one. It is guarded by engine.mu.
type pool struct {
	key   poolKey
	nodes int
	heirs list.List // of *Heir, oldest first
	freed notify.Condition
}

type poolKey struct {
	zk *supervisor.ZKSession
	Spec
}

// passing is a node's part in its pool, if it has one.
type passing struct {
	pool *pool
	// Callers who started by passesUntil can have the node.
	passesUntil time.Time
}

// Heir is a call that has no node yet, and may be passed one.
type Heir struct {
	attempt  *Attempt
	callBack context.CancelFunc

	// Guarded by engine.mu.
	pool  *pool
	entry *list.Element
	turn  *turn // on the node that it was passed
}

// Inherit returns the result of acquire, which is to get its hold from Heir.Take. If a node for req
// is passed to the call before that, the context of acquire ends, and the hold is on that node.
func (a *Attempt) Inherit(ctx context.Context, req *Request, acquire func(context.Context, *Heir) (*Hold, error)) (*Hold, error) {
	e, key := a.engine, poolKey{a.ZK, req.Spec}
	hoping, callBack := context.WithCancel(ctx)
	defer callBack()
	heir := &Heir{attempt: a, callBack: callBack}
	e.mu.Lock()
	if e.pools[key] == nil {
		e.pools[key] = &pool{key: key}
	}
	heir.pool = e.pools[key]
	heir.entry = heir.pool.heirs.PushBack(heir)
	e.mu.Unlock()

	leaving := len(a.leaving)
	h, err := acquire(hoping, heir)

	e.mu.Lock()
	heir.withdraw()
	turn := heir.turn
	e.mu.Unlock()
	if turn == nil {
		return h, err
	}
	a.leaving = a.leaving[:leaving] // with a permit in hand, it does not wait for what it has given up
	return a.await(ctx, req, turn)
}

func (heir *Heir) withdraw() {
	if heir.entry != nil {
		heir.pool.heirs.Remove(heir.entry)
		heir.entry = nil
		heir.attempt.engine.tidy(heir.pool)
	}
}

func (e *Engine) tidy(p *pool) {
	if p.nodes == 0 && p.heirs.Len() == 0 {
		delete(e.pools, p.key)
	}
}

// Take is Attempt.Take, once the session has fewer than most nodes for req. All rivals who came before since have been served.
func (heir *Heir) Take(ctx context.Context, req *Request, most int, since time.Time) (*Hold, error) {
	a := heir.attempt
	if err := a.prepare(ctx, req); err != nil {
		return nil, err
	}
	for ctx.Err() == nil {
		turn, freed := heir.join(ctx, req, most, since)
		if turn != nil {
			return a.await(ctx, req, turn)
		} else if req.Try {
			return nil, a.engine.newLocalBusyError(req)
		}
		if err := a.ZK.Await(ctx, freed); err != nil {
			return nil, err
		}
	}
	return nil, errs.OfContext(ctx)
}

func (heir *Heir) join(ctx context.Context, req *Request, most int, since time.Time) (_ *turn, freed <-chan struct{}) {
	e, p := heir.attempt.engine, heir.pool
	e.mu.Lock()
	defer e.mu.Unlock()
	if heir.turn != nil || p.nodes >= most {
		return nil, p.freed.Listen()
	}
	p.nodes++
	heir.withdraw()
	turn := e.seat(ctx, heir.attempt.ZK, req, nil)
	turn.node.pool = p
	if !e.strict {
		turn.node.passesUntil = since.Add(joinWindow)
	}
	return turn, nil
}

// Queued is when the create of the hold's node was first sent.
func (h *Hold) Queued() time.Time { return *h.turn.node.sent.Load() }

// passOn is for a node whose hold is being released.
func (n *node) passOn() {
	if n.pool == nil || n.pool.heirs.Len() == 0 || n.life.Phase() != lifecycle.Holding {
		return
	}
	heir := n.pool.heirs.Front().Value.(*Heir)
	if heir.attempt.started.After(n.passesUntil) || n.life.Joined() == order.TurnsPerNode || n.tenure.Err() != nil {
		return
	}
	heir.withdraw()
	heir.turn = &turn{node: n, decided: make(chan struct{})}
	n.do(n.life.Join(heir.turn))
	heir.callBack()
}

func (n *node) leavePool() {
	if n.pool != nil {
		n.pool.nodes--
		n.pool.freed.Broadcast()
		n.engine.tidy(n.pool)
	}
}
