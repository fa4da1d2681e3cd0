package inspect

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
	"github.com/zkrecipes/zkrecipes/session"
)

const (
	// width is how many reads overlap.
	width = 256
	// maxText keeps a queue of nodes with large data from filling memory.
	maxText = 1024
)

// reader makes the reads of one call.
type reader struct {
	ctx     context.Context
	session *session.Session
	zk      *supervisor.ZKSession
	conn    *zkconn.Conn
	bulk    *zkconn.Bulk

	// If watching, each listing and each get leaves a watch in changes.
	watching bool
	mu       sync.Mutex
	changes  []<-chan struct{}
}

// read runs fn on the live session.
func read[T any](ctx context.Context, s *session.Session, fn func(*reader) (T, error)) (T, error) {
	return supervisor.Call(ctx, (*queue.Engine)(s).Supervisor(), func(ctx context.Context, zk *supervisor.ZKSession) (none T, _ error) {
		r, err := newReader(ctx, s, zk)
		if err != nil {
			return none, err
		}
		return fn(r)
	})
}

// newReader returns a reader whose server has caught up with the leader.
func newReader(ctx context.Context, s *session.Session, zk *supervisor.ZKSession) (*reader, error) {
	return &reader{ctx: ctx, session: s, zk: zk, conn: zk.Conn, bulk: zk.Conn.Bulk(ctx)}, zk.Conn.Sync(ctx)
}

// children lists a path. One that does not exist has none. It omits the library's own znodes
// at any depth, since any path may be another session's chroot.
func (r *reader) children(path string) ([]string, error) {
	if !r.watching {
		names, err := r.bulk.Children(path)
		return order.DropReserved(names), ignore(err, zkconn.ErrNoNode)
	}
	names, changed, err := r.conn.WatchPath(r.ctx, path)
	r.note(changed)
	return order.DropReserved(names), err
}

func (r *reader) get(path string) ([]byte, zkconn.Stat, error) {
	if r.watching {
		changed, err := r.conn.WatchNode(r.ctx, path)
		if err != nil {
			return nil, zkconn.Stat{}, err
		}
		r.note(changed)
	}
	return r.bulk.Get(path)
}

func (r *reader) note(changed <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.changes = append(r.changes, changed)
}

// unwatched returns a reader that leaves no watches.
func (r *reader) unwatched() *reader {
	return &reader{ctx: r.ctx, session: r.session, zk: r.zk, conn: r.conn, bulk: r.bulk}
}

func ownerOf(data []byte, stat zkconn.Stat) Owner {
	stored := order.Decode(data)
	return Owner{
		ID: clip(stored.ID), Host: clip(stored.Host), PID: stored.PID,
		Session: stat.Session, Token: stored.FirstToken(stat.Czxid), Since: stored.GetCreationTime(stat.Created), Revoked: stored.Revoked,
		Data: clip(string(stored.Data)), inside: strings.Join(stored.Inside, "/"),
	}
}

// entries gives the layout's queue, with the owners of those that pick chooses. Owners
// in known are not read again, and the rest are added to it. If a node has gone since
// the listing, the rule is applied anew: listing again might never catch up.
func (r *reader) entries(path string, l *layout, known map[string]Owner, pick func([]Entry) []Entry) ([]Entry, error) {
	for {
		entries := l.entries()
		unread := slices.DeleteFunc(slices.Clone(pick(entries)), func(e Entry) bool {
			_, found := known[e.Node]
			return found
		})
		owners, err := gather(r.ctx, unread, func(e Entry) (*Owner, error) {
			from := r
			if r.watching && e.State == Waiting { // the listing's watch is enough for a waiter
				from = r.unwatched()
			}
			data, stat, err := from.get(zpath.Join(path, e.Node))
			if errors.Is(err, errs.ErrPermission) {
				return new(Owner), nil // it has its place in the queue all the same
			} else if err != nil {
				return nil, ignore(err, zkconn.ErrNoNode)
			}
			return new(ownerOf(data, stat)), nil
		})
		if err != nil {
			return nil, err
		}
		gone := map[string]bool{}
		for i, owner := range owners {
			if owner == nil {
				gone[unread[i].Node] = true
			} else {
				known[unread[i].Node] = *owner
			}
		}
		if len(gone) == 0 {
			for i := range entries {
				entries[i].Owner = known[entries[i].Node]
			}
			return entries, nil
		}
		l.drop(gone)
	}
}

// gather maps items side by side, and stops at the first error. A few long-lived
// workers, the caller among them, cost less than a goroutine for each item.
func gather[In, Out any](ctx context.Context, items []In, fn func(In) (Out, error)) ([]Out, error) {
	results := make([]Out, len(items))
	var next atomic.Int64
	work := func() (err error) {
		for i := next.Add(1) - 1; i < int64(len(items)); i = next.Add(1) - 1 {
			err = errs.OfContext(ctx)
			if err == nil {
				results[i], err = fn(items[i])
			}
			if err != nil {
				next.Store(int64(len(items)))
				return err
			}
		}
		return nil
	}
	var others errgroup.Group
	for range min(width, len(items)) - 1 {
		others.Go(work)
	}
	err := work()
	return results, cmp.Or(others.Wait(), err)
}

func clip(text string) string {
	if len(text) > maxText {
		return strings.Clone(text[:maxText])
	}
	return text
}
