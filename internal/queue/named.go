package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
)

// A node with a Name stands in no queue: it holds as soon as it exists. Its name does not show
// whose it is, so it is known by its session and its czxid.

var errNameTaken = errors.New("the name is taken")

// Register returns a hold on an ephemeral node at req's path, with req's data as it is. It waits while there is another.
func (e *Engine) Register(ctx context.Context, req Request) (*Hold, error) {
	if req.Err != nil {
		return nil, req.Err
	}
	one := req
	one.Path, one.Name, one.Marker = zpath.Parent(req.Path), zpath.Base(req.Path), ""
	one.Rule, one.Member, one.Alone = atOnce{}, true, true
	one.Persistent = req.Persistent || one.Path == "/"
	return e.Wait(ctx, &req, func(ctx context.Context, a *Attempt) (*Hold, error) {
		for {
			h, err := a.queue(ctx, &one)
			if !errors.Is(err, errNameTaken) {
				return h, err
			}
			if err := a.awaitName(ctx, &req); err != nil {
				return nil, err
			}
		}
	})
}

// awaitName returns when it is worth trying for req's path again.
func (a *Attempt) awaitName(ctx context.Context, req *Request) error {
	if a.engine.registers(ctx, req.Path) {
		return fmt.Errorf("%w: %q is registered by the hold that this call runs under", errs.ErrBusy, req.Path)
	}
	a.RecordHolder(req.Path)
	a.engine.mu.Lock()
	freed, ours := a.engine.names[nameKey{a.ZK, req.Path}]
	a.engine.mu.Unlock()
	if ours && req.Try {
		return req.busy()
	} else if ours {
		// That call may only be finding the name taken too, and the two would take turns at that for ever.
		if err := a.ZK.Await(ctx, freed); err != nil {
			return err
		}
	}
	watching, stop := context.WithCancel(ctx)
	defer stop()
	return a.ZK.Do(watching, func(ctx context.Context) error {
		changed, err := a.ZK.Conn.WatchExistence(ctx, req.Path)
		if err != nil {
			return err
		}
		stat, exists, err := a.ZK.Conn.Stat(ctx, req.Path)
		switch {
		case err != nil || !exists:
			return err
		case stat.Session == 0:
			return fmt.Errorf("%w %q: cannot register an ephemeral znode: a persistent znode or a container exists at this path", errs.ErrInvalidPath, req.Path)
		case req.Try:
			return req.busy()
		}
		return a.ZK.Await(ctx, changed)
	})
}

func (e *Engine) registers(ctx context.Context, path string) bool {
	for h := stillLocked(ctx); h != nil; h = h.outer {
		if n := h.turn.node; n.engine == e && n.Name != "" && n.nameKey().path == path && !h.unlocked.Load() {
			return true
		}
	}
	return false
}

type nameKey struct {
	zk   *supervisor.ZKSession
	path string
}

func (n *node) nameKey() nameKey { return nameKey{n.zk, zpath.Join(n.Path, n.Name)} }

// claimName keeps the session to one node of a name at a time, so that after a lost reply a node of
// that name and session can only be this one. It needs the engine's lock.
func (e *Engine) claimName(zk *supervisor.ZKSession, req *Request) error {
	key := nameKey{zk, zpath.Join(req.Path, req.Name)}
	if e.names[key] != nil {
		return errNameTaken
	}
	e.names[key] = make(chan struct{})
	return nil
}

func (n *node) freeName() {
	close(n.engine.names[n.nameKey()])
	delete(n.engine.names, n.nameKey())
}

// verify returns errs.ErrDeleted if a named node has gone, or is another's. It completes one that was only being created.
func (p *Place) verify() error {
	if !p.named {
		return nil
	}
	stat, exists, err := p.ZK.Conn.Stat(p.session(), p.Node())
	if err == nil && (!exists || stat.Session != p.ZK.Conn.ID() || stat.Czxid != cmp.Or(p.Czxid, stat.Czxid)) {
		return p.NewDeletedError()
	}
	if p.Czxid == 0 {
		p.Czxid = stat.Czxid
	}
	return err
}

// atOnce is the rule of a named node.
type atOnce struct{}

func (atOnce) Admit(context.Context, *Place, bool) (<-chan struct{}, error) { return nil, nil }
func (atOnce) HoldsUp(context.Context, *Place, []string) (bool, error)      { return false, nil }

// isTaken reports whether the create of a named node, the last of so many ops, found one there.
func (n *node) isTaken(result zkconn.Result, ops int, err error) bool {
	return n.Name != "" && result.Failed == ops-1 && errors.Is(err, zkconn.ErrNodeExists)
}
