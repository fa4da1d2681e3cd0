package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
)

const (
	// patience is how long one update's function may keep others waiting.
	patience = 100 * time.Millisecond
	// stubborn is how many conflicts a Set bears before it takes any version. Others keep writing
	// the node then, so it is no container, and they could keep a distant caller out for ever.
	stubborn = 3
	// maxVersions bounds Store.versions.
	maxVersions = 4096
)

// queue is a session's updates of one node. Those that wait together are applied one after
// the other in memory, and the last result is written. So they never conflict with each other.
type queue struct {
	store  *Store
	path   string
	ctx    context.Context // ends when the last caller has left
	cancel context.CancelFunc

	// Guarded by store.mu.
	waiting []*update
	callers int
	running bool
}

// round is the updates that go into one write.
type round struct {
	*queue
	updates   []*update
	refusals  map[*update]error // from their functions, which count only if the write succeeds
	conflicts int
}

func (q *queue) run() {
	for r := (round{queue: q}); r.gather(true); r = (round{queue: q}) {
		_, err := supervisor.Attempt(q.ctx, q.store.supervisor, func(zk *supervisor.ZKSession) (struct{}, error) {
			return struct{}{}, r.apply(zk)
		})
		if q.ctx.Err() != nil {
			return
		}
		for _, u := range r.updates {
			u.done <- cmp.Or(r.refusals[u], err)
		}
	}
}

// gather adds the updates that wait, and reports whether there are any. With orStop, finding none stops the queue.
func (r *round) gather(orStop bool) bool {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	r.updates, r.waiting = slices.DeleteFunc(append(r.updates, r.waiting...), (*update).hasLeft), nil
	if orStop {
		r.running = len(r.updates) > 0
	}
	return len(r.updates) > 0
}

// apply reads, changes and writes the node until nobody has written in between.
func (r *round) apply(zk *supervisor.ZKSession) error {
	for ; ; r.conflicts++ {
		r.refusals = nil
		before, err := r.read(zk.Conn)
		if err != nil {
			return err
		}
		if before.Czxid != 0 || !before.Exists { // it was read, so it will do for any update
			r.gather(false)
		}
		op, claims := r.fold(zk.Conn, before)
		if claims == nil {
			return nil
		}
		err = r.write(&write{zk: zk, claims: claims}, before, op)
		if !zkconn.OutOfDate(err) && !errors.Is(err, errWithdrawn) {
			return err
		}
	}
}

func (r *round) onlySets() bool {
	return !slices.ContainsFunc(r.updates, func(u *update) bool { return !u.isSet() })
}

func (r *round) read(conn *zkconn.Conn) (State, error) {
	r.store.mu.Lock()
	version := r.store.versions[r.path]
	r.store.mu.Unlock()
	if version > 0 && r.conflicts == 0 && r.onlySets() {
		return State{Path: r.path, Exists: true, Stat: zkconn.Stat{Version: version}}, nil
	}
	return Read(r.ctx, conn, r.path)
}

// fold returns the op that does all the updates, and the claims of those that it changes anything for.
func (r *round) fold(conn *zkconn.Conn, before State) (op zkconn.Op, claims []*claim) {
	op.Data, r.refusals = before.Data, map[*update]error{}
	for _, u := range slices.Clone(r.updates) {
		c := r.ask(u, op.Data)
		next, err := before.put(c.data)
		err = cmp.Or(c.err, err, CheckData(c.data), conn.Fits([]zkconn.Op{next}))
		switch {
		case errors.Is(err, errSlow):
			r.updates = slices.DeleteFunc(r.updates, func(other *update) bool { return other == u })
			u.done <- err
		case err != nil:
			r.refusals[u] = err
		default:
			op, claims = next, append(claims, &u.claim)
		}
	}
	return op, claims
}

// ask has u's caller work out the new data.
func (r *round) ask(u *update, old []byte) change {
	if u.isSet() {
		return change{data: u.data}
	}
	select {
	case u.old <- old:
	case <-u.left:
		return change{err: errWithdrawn}
	}
	for overdue := time.NewTicker(patience); ; {
		select {
		case c := <-u.changed:
			return c
		case <-u.left:
			return change{err: errWithdrawn}
		case <-overdue.C:
			if r.hasCompany() {
				return change{err: errSlow}
			}
		}
	}
}

func (q *queue) hasCompany() bool {
	q.store.mu.Lock()
	defer q.store.mu.Unlock()
	return q.callers > 1
}

func (r *round) write(w *write, before State, op zkconn.Op) (err error) {
	var ops []zkconn.Op
	if !before.Exists {
		ops, err = w.zk.Conn.Ancestors(r.ctx, r.path, zkconn.CreatePersistent)
		if err != nil {
			return err
		}
	}
	if r.conflicts >= stubborn && before.Version > 0 && r.onlySets() {
		op.Version = zkconn.AnyVersion
	}
	_, err = w.send(r.ctx, append(ops, op))
	if errors.Is(err, zkconn.ErrInterrupted) {
		switch fate := inquire(w.zk.Conn, op, before); {
		case fate == notApplied:
			w.failed()
		case fate == asIfApplied && r.onlySets(): // for an Update it matters whose write it was
			err = nil
		default:
			err = errLostReply
		}
	}
	if err == nil {
		r.store.remember(r.path, before.nextVersion())
	} else {
		r.refusals = nil
	}
	return err
}

func (s *Store) remember(path string, version int32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.versions) >= maxVersions {
		clear(s.versions)
	}
	s.versions[path] = version
}
