package queue

import (
	"context"
	"sync"

	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
)

// signal is a request to let go. Nothing watches for it until a holder asks.
type signal struct {
	start  sync.Once
	raised chan struct{}
}

// A look says whether the signal is raised, and if not, when to look again.
type look func(context.Context, *Place) (raised bool, changed <-chan struct{}, err error)

// Contended is closed when someone waits for h.
func (h *Hold) Contended() <-chan struct{} {
	n := h.turn.node
	return h.listen(&h.extras().signals[0], true, func(ctx context.Context, p *Place) (bool, <-chan struct{}, error) {
		children, changed, err := p.ZK.Conn.WatchChildren(ctx, p.Path)
		if err != nil {
			return false, nil, err
		}
		if raised, err := n.rule.HoldsUp(ctx, p, children); raised || err != nil {
			return raised, nil, err
		}
		if n.holdsTogether() {
			return false, changed, nil
		}
		// A caller of this session may wait on our own znode, which no listing shows.
		n.engine.mu.Lock()
		defer n.engine.mu.Unlock()
		return n.life.HoldsUpACaller(), supervisor.Either(ctx, changed, n.callerJoined.Listen()), nil
	})
}

// Revoked is closed when someone has asked for h's node to be released.
func (h *Hold) Revoked() <-chan struct{} {
	return h.listen(&h.extras().signals[1], false, func(ctx context.Context, p *Place) (bool, <-chan struct{}, error) {
		data, _, changed, err := p.ZK.Conn.WatchData(ctx, p.Node())
		return order.Decode(data).Revoked, changed, err
	})
}

// listen raises s when look does, for h or any of its parts. With lobbies, so does a call that waits to nest beside them.
func (h *Hold) listen(s *signal, lobbies bool, look look) <-chan struct{} {
	s.start.Do(func() {
		s.raised = make(chan struct{})
		raise := sync.OnceFunc(func() { close(s.raised) })
		for _, part := range append([]*Hold{h}, h.parts()...) {
			go part.keepLooking(look, raise)
			for outer := part.parent; lobbies && outer != nil; outer = outer.parent {
				go func() {
					if part.awaitLobby(outer) {
						raise()
					}
				}()
			}
		}
	})
	return s.raised
}

func (h *Hold) keepLooking(look look, raise func()) {
	ctx, stopWatches := context.WithCancel(h.scope.Context)
	defer stopWatches()
	for h.Err() == nil {
		place := h.settledPlace()
		raised, changed, err := look(ctx, place)
		switch {
		case raised:
			raise()
			return
		case h.settledPlace() != place: // downgraded meanwhile
		case err != nil:
			return // the hold is about to hear of it too
		default:
			_ = place.ZK.Await(ctx, changed)
		}
	}
}

// settledPlace is Place, after any downgrade in flight.
func (h *Hold) settledPlace() *Place {
	n := h.turn.node
	n.engine.mu.Lock()
	downgrade := n.downgrade
	n.engine.mu.Unlock()
	if downgrade != nil {
		<-downgrade.done
	}
	return h.Place()
}
