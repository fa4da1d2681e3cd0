package leader

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
)

// ErrNoLeader means that the election has no candidate.
var ErrNoLeader = errors.New("no leader")

// Info describes a leader. Its text comes from whoever made the node.
type Info struct {
	// ID is from session.WithID. For another library's node it is the node's whole data.
	ID   string
	Host string
	PID  int
	// Data is from recipes.WithData or Term.Proclaim.
	Data []byte
	// Node is the name of the leader's node.
	Node string
	// Token is the term's fencing token.
	Token int64
	// Since is when the leader became a candidate, by the ensemble's clock.
	Since time.Time
}

// Leader returns the current leader, or [ErrNoLeader]. The answer may be out of date
// as soon as it is given: only a [Term] says that the caller leads.
func (e *Election) Leader(ctx context.Context) (Info, error) {
	if e.request.Err != nil {
		return Info{}, e.request.Err
	}
	v, err := supervisor.Call(ctx, e.engine.Supervisor(), func(ctx context.Context, zk *supervisor.ZKSession) (view, error) {
		// Our server may lag behind the one that told the caller's peer.
		if err := zk.Conn.Sync(ctx); err != nil {
			return view{}, err
		}
		return e.look(ctx, zk, false)
	})
	return v.result(err)
}

// Observe yields the current leader and then each change, Proclaim included. A slow
// reader skips to the latest. It yields [ErrNoLeader] while there is none, and
// [recipes.ErrUnavailable] in a long outage, and goes on. It stops after any other
// error, and without one when ctx ends.
func (e *Election) Observe(ctx context.Context) iter.Seq2[Info, error] {
	look := func(ctx context.Context, zk *supervisor.ZKSession) (view, []<-chan struct{}, error) {
		v, err := e.look(ctx, zk, true)
		return v, []<-chan struct{}{v.changed}, err
	}
	// Versions cannot be compared, because a relink resets them.
	same := func(a, b view) bool { return a.Node == b.Node && a.ID == b.ID && bytes.Equal(a.Data, b.Data) }
	return func(yield func(Info, error) bool) {
		if e.request.Err != nil {
			yield(Info{}, e.request.Err)
			return
		}
		for v, err := range supervisor.Observe(ctx, e.engine.Supervisor(), look, same) {
			if !yield(v.result(err)) {
				return
			}
		}
	}
}

// view is the election at one moment. It has no Node if nobody leads.
type view struct {
	Info
	changed <-chan struct{}
}

func (v view) result(err error) (Info, error) {
	if err == nil && v.Node == "" {
		err = ErrNoLeader
	}
	return v.Info, err
}

func (e *Election) look(ctx context.Context, zk *supervisor.ZKSession, watch bool) (view, error) {
	for {
		v, err := read(ctx, zk.Conn, e.request.Path, watch)
		if !errors.Is(err, zkconn.ErrNoNode) {
			return v, err
		}
	}
}

// read returns zkconn.ErrNoNode if the leader went while it was being read.
func read(ctx context.Context, conn *zkconn.Conn, path string, watch bool) (v view, err error) {
	children, err := conn.Children(ctx, path)
	if err != nil && !errors.Is(err, zkconn.ErrNoNode) {
		return v, err
	}
	candidates, err := queue.Contenders(ctx, conn, path, children)
	// While somebody leads, only that node is watched, so candidates come and go unnoticed.
	if err == nil && len(candidates) == 0 && watch {
		children, v.changed, err = conn.WatchPath(ctx, path)
		if err == nil {
			candidates, err = queue.Contenders(ctx, conn, path, children)
		}
	}
	if err != nil || len(candidates) == 0 {
		return v, err
	}
	name := candidates[0].Name
	var data []byte
	var stat zkconn.Stat
	if watch {
		data, stat, v.changed, err = conn.WatchData(ctx, path+"/"+name)
	} else {
		data, stat, err = conn.Get(ctx, path+"/"+name)
	}
	owner := order.Decode(data)
	v.Info = Info{
		ID: owner.ID, Host: owner.Host, PID: owner.PID, Data: owner.Data,
		Node: name, Token: owner.FirstToken(stat.Czxid), Since: owner.GetCreationTime(stat.Created),
	}
	return v, err
}
