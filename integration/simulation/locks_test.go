package simulation

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/clock"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/multilock"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/recipes/rwlock"
	"github.com/zkrecipes/zkrecipes/recipes/semaphore"
	"github.com/zkrecipes/zkrecipes/znode"
)

var mutexPaths = []string{"/locks/a", "/locks/b", "/locks/c"}

type (
	acquire = func(context.Context) (*recipes.Hold, error)
	task    = func(context.Context, *recipes.Hold) error
)

// lock is the three ways to take one, and the grant that they lead to.
type lock struct {
	wait, try acquire
	do        func(context.Context, task) error
	grant
}

// Those that a try may end with.
var tryErrors = []error{recipes.ErrBusy, recipes.ErrUnavailable}

// take gets l in one of its ways, and calls inside while it holds.
func (a actor) take(parent context.Context, l lock, inside func(*recipes.Hold, *grant)) {
	way := pick(a.dice, "Lock", "Lock", "Do", "Do", "try")
	c := a.begin(parent, way+" "+l.path)
	defer c.stop()
	hold := func(_ context.Context, h *recipes.Hold) error {
		c.succeeded(nil)
		g := l.grant
		g.call = c
		if g.permits == 0 {
			g.token = h.Token()
			if down := a.network.downFor(); g.parent == nil && down > 250*time.Millisecond {
				a.fail("granted in the dark: %v, %v into an outage", &g, down)
			}
		}
		defer a.enter(h.Context(), &g)()
		inside(h, &g)
		return nil
	}
	if way == "Do" {
		ran := false
		err := l.do(c.ctx, func(ctx context.Context, h *recipes.Hold) error { ran = true; return hold(ctx, h) })
		if ran {
			a.checkUnlock(err)
		} else {
			c.succeeded(err)
		}
		return
	}
	acquire, expected := l.wait, []error(nil)
	if way == "try" {
		acquire, expected = l.try, tryErrors
	}
	h, err := acquire(c.ctx)
	if err != nil {
		c.succeeded(err, expected...)
		return
	}
	_ = hold(c.ctx, h)
	a.release(h, h.Unlock)
}

// toil works under a hold, and sometimes yields when it is asked to.
func (a actor) toil(h *recipes.Hold, _ *grant) {
	if !a.oneIn(8) {
		a.work(h.Context())
		a.checkStoredToken(h)
		return
	}
	select {
	case <-h.Contended():
	case <-h.Revoked():
	case <-h.Context().Done():
	case <-time.After(a.timeout / 2):
	}
}

// checkStoredToken requires the data of a relinked znode to give the token that its holder has.
func (a actor) checkStoredToken(h *recipes.Hold) {
	value, _ := znode.New(a.operator, h.Node()).Get(h.Context()) // zero if the hold has ended
	if owner := order.Decode(value.Data); !owner.Created.IsZero() {
		a.tally.add("relinks")
		if owner.Token != h.Token()-h.Token()%order.TurnsPerNode {
			a.fail("stored token: %s has %d, and its holder has %d", value.Path, owner.Token, h.Token())
		}
	}
}

func (a actor) mutex(path string, parent *grant) lock {
	m := mutex.New(a.Session, path, recipes.WithKeep(a.keep))
	return lock{m.Lock, m.TryLock, m.Do, grant{path: path, parent: parent}}
}

func (w *world) auditFree(l func(actor) lock) {
	w.audit("a lock that should be free", func(a actor) error {
		h, err := l(a).try(w.life)
		if err != nil {
			return err
		}
		return h.Unlock()
	})
}

func castMutex(w *world) {
	w.repeat(3, func(a actor) {
		path := pick(a.dice, mutexPaths[0], mutexPaths[0], mutexPaths[0], mutexPaths[1], fmt.Sprint("/orders/", a.IntN(1000), "/lock"))
		a.take(w.life, a.mutex(path, nil), func(h *recipes.Hold, g *grant) {
			if a.oneIn(4) { // the hold may then be lost before anything is nested in it
				a.toil(h, g)
			}
			switch a.IntN(6) {
			case 0:
				a.inParallel(3, func(a actor) { a.take(within(h), a.mutex(path, g), a.hurry) })
			case 1:
				if path != mutexPaths[2] { // always last, so there is no deadlock
					a.take(within(h), a.mutex(mutexPaths[2], nil), a.toil)
				}
			default:
				a.toil(h, g)
			}
		})
	})
	w.auditFree(func(a actor) lock { return a.mutex(mutexPaths[0], nil) })
	w.watchQueue(mutexPaths[0])
}

func (a actor) hurry(h *recipes.Hold, _ *grant) { clock.Sleep(h.Context(), a.upTo(2*time.Millisecond)) }

func (a actor) inParallel(n int, act func(actor)) {
	var all sync.WaitGroup
	for range n {
		twin := a.twin()
		all.Go(func() { act(twin) })
	}
	all.Wait()
}

func castRWLock(w *world) {
	const path = "/rw"
	side := func(a actor, shared bool, parent *grant) lock {
		l, g := rwlock.New(a.Session, path, recipes.WithKeep(a.keep)), grant{path: path, shared: shared, parent: parent}
		if shared {
			return lock{l.RLock, l.TryRLock, l.RDo, g}
		}
		return lock{l.Lock, l.TryLock, l.Do, g}
	}
	w.repeat(3, func(a actor) {
		switch a.IntN(5) {
		case 0:
			a.downgrade(rwlock.New(a.Session, path, recipes.WithKeep(a.keep)), path)
		case 1:
			a.take(w.life, side(a, false, nil), func(h *recipes.Hold, g *grant) {
				a.inParallel(3, func(a actor) { a.take(within(h), side(a, a.oneIn(2), g), a.hurry) })
			})
		default:
			a.take(w.life, side(a, !a.oneIn(3), nil), a.toil)
		}
	})
	w.auditFree(func(a actor) lock { return side(a, false, nil) })
	w.watchQueue(path)
}

func (a actor) downgrade(l *rwlock.RWLock, path string) {
	c := a.begin(a.life, "Lock to downgrade")
	defer c.stop()
	write, err := l.Lock(c.ctx)
	if !c.succeeded(err) {
		return
	}
	writer := &grant{call: c, path: path, token: write.Token()}
	stopWriting := a.enter(write.Context(), writer)
	read, err := l.RLock(write.Context())
	if err != nil {
		stopWriting()
		a.checkUnlock(errors.Join(err, write.Unlock()))
		return
	}
	stopReading := a.enter(read.Context(), &grant{call: c, path: path, shared: true, token: read.Token(), parent: writer})
	stopWriting()
	a.checkUnlock(write.Unlock())
	a.toil(read, nil)
	stopReading()
	a.release(read, read.Unlock)
}

func (a actor) semaphore(path string, permits, capacity int) lock {
	s := semaphore.New(a.Session, path, capacity)
	return lock{
		func(ctx context.Context) (*recipes.Hold, error) { return s.Acquire(ctx, permits) },
		func(ctx context.Context) (*recipes.Hold, error) { return s.TryAcquire(ctx, permits) },
		func(ctx context.Context, fn task) error { return s.Do(ctx, permits, fn) },
		grant{path: path, shared: true, permits: permits, capacity: capacity},
	}
}

func castSemaphore(w *world) {
	const path = "/pool"
	capacity := 1 + w.IntN(4)
	w.repeat(pick(w.dice, 3, 6), func(a actor) {
		a.take(w.life, a.semaphore(path, pick(a.dice, 1, 1, 1+a.IntN(capacity)), capacity), a.toil)
	})
	w.auditFree(func(a actor) lock { return a.semaphore(path, capacity, capacity) })
	w.watchQueue(path)
}

func castMultilock(w *world) {
	w.repeat(2, func(a actor) {
		var members []multilock.Member
		var grants []*grant
		for _, i := range a.Perm(len(mutexPaths))[:1+a.IntN(len(mutexPaths))] {
			g, member := &grant{path: mutexPaths[i], shared: a.oneIn(4)}, multilock.Exclusive
			if g.shared {
				member = multilock.Shared
			}
			members, grants = append(members, member(g.path)), append(grants, g)
		}
		l := multilock.New(a.Session, members)
		acquire, expected := l.Lock, []error(nil)
		if a.oneIn(4) {
			acquire, expected = l.TryLock, tryErrors
		}
		c := a.begin(w.life, "multilock")
		defer c.stop()
		h, err := acquire(c.ctx)
		if !c.succeeded(err, expected...) {
			return
		}
		defer a.release(h, h.Unlock)
		for _, g := range grants {
			g.call, g.token = c, h.Token(g.path)
			defer a.enter(h.Context(), g)()
		}
		a.work(h.Context())
	})
	w.auditFree(func(a actor) lock { return a.mutex(mutexPaths[1], nil) })
}

// castOverload offers a lock far more calls than it can serve in the time that they have.
func castOverload(w *world) {
	a, usesSemaphore := w.actor(pick(w.dice, w.clients...)), w.oneIn(2)
	target := func(a actor) lock {
		if usesSemaphore {
			return a.semaphore("/crowded", 1, 2)
		}
		return a.mutex(mutexPaths[0], nil)
	}
	w.busy.Go(func() {
		time.Sleep(a.upTo(w.timeout))
		spread, patience := a.upTo(100*time.Millisecond), 10*time.Millisecond+a.upTo(50*time.Millisecond)
		a.inParallel(pick(a.dice, 30, 60, 150), func(a actor) {
			time.Sleep(a.upTo(spread))
			ctx, cancel := context.WithTimeout(w.life, patience)
			defer cancel()
			a.take(ctx, target(a), a.hurry)
		})
	})
	w.auditFree(target)
}
