package simulation

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/clock"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/znode"
)

// castUpdates has everybody append words of their own to one node, which then shows what each call did.
func castUpdates(w *world) {
	const path, last = "/words", "last"
	add := func(word string) func([]byte) ([]byte, error) {
		return func(old []byte) ([]byte, error) { return fmt.Append(old, " ", word), nil }
	}
	var mu sync.Mutex
	results := map[string]error{}
	w.repeat(4, func(a actor) {
		c, word := a.begin(w.life, "Update"), fmt.Sprintf("%x", a.Uint64())
		defer c.stop()
		err := znode.New(a.Session, path).Update(c.ctx, add(word))
		c.succeeded(err, recipes.ErrUnavailable, znode.ErrOutcomeUnknown)
		mu.Lock()
		defer mu.Unlock()
		results[word] = err
	})
	w.kept.Add(1)
	w.calmed = append(w.calmed, func() { w.must(znode.New(w.operator, path).Update(w.life, add(last))) })
	follow(w, path, func(c *client) iter.Seq2[znode.Value, error] { return znode.New(c.Session, path).Watch(w.duty) },
		func(v znode.Value, _ error) bool { return strings.Contains(string(v.Data), last) })
	w.audit("the updates", func(a actor) error {
		v, err := znode.New(a.Session, path).Get(w.life)
		for word, result := range results {
			switch times := strings.Count(string(v.Data)+" ", " "+word+" "); {
			case times > 1:
				w.fail("written twice: %s, with the result %v", word, result)
			case !errors.Is(result, znode.ErrOutcomeUnknown) && (times == 1) != (result == nil):
				w.fail("wrong result: %s was written %d times, with the result %v", word, times, result)
			}
		}
		return err
	})
}

// castGuardedWrites has holders write to a node, and often unlock without waiting for that. The
// node must not change between a holder's read and its own write.
func castGuardedWrites(w *world) {
	const lockPath, path = "/guard", "/guarded"
	w.must(znode.Commit(w.life, w.operator, znode.Create(path, nil)))
	w.kept.Add(1)
	write := func(a actor, h *recipes.Hold, read znode.Value) {
		c := a.begin(w.life, "Commit")
		defer c.stop()
		err := znode.Commit(c.ctx, a.Session, znode.Held(h), znode.Check(path, read.Version), znode.Set(path, fmt.Append(nil, h.Token())))
		if errors.Is(err, znode.ErrChanged) && c.ctx.Err() == nil {
			w.fail("late write: an earlier holder wrote during the hold of %s with token %d", a.name, h.Token())
		}
		c.succeeded(err, recipes.ErrLost, recipes.ErrNotHeld, recipes.ErrUnavailable, znode.ErrOutcomeUnknown)
	}
	turn := func(a actor) {
		m := mutex.New(a.Session, lockPath)
		var writes sync.WaitGroup
		defer writes.Wait()
		a.take(w.life, lock{m.Lock, m.TryLock, m.Do, grant{path: lockPath}}, func(h *recipes.Hold, _ *grant) {
			started := time.Now()
			read, err := znode.New(a.Session, path).Get(h.Context())
			if err != nil {
				return // the hold has ended
			}
			trip, writer := time.Since(started), a.twin()
			writes.Go(func() { write(writer, h, read) })
			// Behind enough other writes, this one is still in the client when the turn ends.
			lead := a.upTo(trip)
			for range pick(a.dice, 0, 6) {
				writes.Go(func() {
					time.Sleep(lead)
					_ = znode.Commit(w.life, a.Session, znode.Check(path, -1)) // any outcome will do
				})
			}
			clock.Sleep(h.Context(), a.upTo(2*trip))
		})
	}
	w.repeat(1, func(a actor) {
		var together sync.WaitGroup // so they share a node, whose turns the ensemble cannot tell apart
		for range 1 + a.IntN(4) {
			caller := a.twin()
			together.Go(func() { turn(caller) })
		}
		together.Wait()
	})
}

// castNames has everybody register one name, which must exclude as a lock does.
func castNames(w *world) {
	const path = "/names/one"
	w.repeat(2, func(a actor) {
		c := a.begin(w.life, "Register")
		defer c.stop()
		h, err := znode.New(a.Session, path).Register(c.ctx, []byte(a.name))
		if !c.succeeded(err) {
			return
		}
		exit := a.enter(h.Context(), &grant{call: c, path: path, token: h.Token()})
		a.work(h.Context())
		exit()
		a.release(h, h.Unlock)
	})
	follow(w, "/names", func(c *client) iter.Seq2[[]znode.Value, error] {
		return znode.New(c.Session, "/names").WatchChildren(w.duty)
	}, func(names []znode.Value, err error) bool { return err == nil && len(names) == 0 })
}
