package simulation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zkrecipes/zkrecipes/recipes"
)

// referee knows who is inside each lock.
type referee struct {
	mu      sync.Mutex
	inside  []*grant
	highest map[string]tokens
	excuses []*excuse
	calls   map[*call]bool
}

// tokens are the highest that a path has seen.
type tokens struct{ writer, any int64 }

// grant is one hold on one path.
type grant struct {
	*call
	path   string
	shared bool
	// A semaphore's hold has so many permits, of its capacity.
	permits, capacity int
	token             int64
	parent            *grant // the hold that it is nested in

	told time.Time // when its context ended
}

// excuse records that a client's nodes under a path were taken by force. Nothing but its token
// is promised of a hold that was asked for before that.
type excuse struct {
	client *client
	path   string
	at     time.Time // zero while it is under way
}

func (r *referee) excuse(c *client, path string) (done func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := &excuse{client: c, path: path}
	r.excuses = append(r.excuses, e)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		e.at = time.Now()
	}
}

func (r *referee) isExcused(g *grant) bool {
	joinWindow := 10 * time.Millisecond
	if g.client.keep > 0 { // a kept node takes callers until its session hears of the loss
		joinWindow = g.world.timeout / 2
	}
	for g.parent != nil {
		g = g.parent
	}
	return slices.ContainsFunc(r.excuses, func(e *excuse) bool {
		return e.client == g.client && strings.HasPrefix(g.path, e.path) && (e.at.IsZero() || !g.began.After(e.at.Add(joinWindow)))
	})
}

func (r *referee) wasWronged(c *client) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.excuses, func(e *excuse) bool { return e.client == c })
}

func (g *grant) String() string {
	return fmt.Sprintf("%s's %s of %s (token %d)", g.client.name, g.what, g.path, g.token)
}

func (g *grant) isWithin(other *grant) bool {
	return g != nil && (g == other || g.parent.isWithin(other))
}

// enter checks a grant. Its holder counts as inside until it calls exit, or has had T/10 to stop.
func (w *world) enter(held context.Context, g *grant) (exit func()) {
	w.tally.add("grants")
	w.note("%v", g)
	context.AfterFunc(held, func() { w.ended(g, context.Cause(held)) })
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.isExcused(g) {
		w.checkCompany(g)
		w.checkToken(g)
	}
	w.inside = append(w.inside, g)
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.inside = slices.DeleteFunc(w.inside, func(other *grant) bool { return other == g })
	}
}

func (w *world) ended(g *grant, cause error) {
	w.mu.Lock()
	g.told = time.Now()
	w.mu.Unlock()
	if errors.Is(cause, recipes.ErrLost) {
		w.tally.add("holds lost")
		w.note("%v: %v", g, cause)
		if w.gentle {
			w.fail("false alarm: %v: %v", g, cause)
		}
	}
}

// company returns the others who are inside g's lock, and have a right to be.
func (w *world) company(g *grant) []*grant {
	return slices.DeleteFunc(slices.Clone(w.inside), func(other *grant) bool {
		hasStopped := !other.told.IsZero() && time.Since(other.told) >= w.timeout/10
		return other.path != g.path || g.isWithin(other) || hasStopped || w.isExcused(other)
	})
}

func (w *world) checkCompany(g *grant) {
	permits := g.permits
	for _, other := range w.company(g) {
		permits += other.permits
		if !g.shared || !other.shared {
			w.fail("two holders: %v and %v", g, other)
		}
	}
	if permits > g.capacity {
		w.fail("over capacity: %v makes %d of %d permits", g, permits, g.capacity)
	}
}

func (w *world) checkToken(g *grant) {
	highest := w.highest[g.path]
	switch {
	case g.token == 0: // it has none
	case g.parent != nil && g.token != g.parent.token:
		w.fail("token: %v is nested in %v", g, g.parent)
	case g.parent != nil:
	case g.token <= highest.writer || !g.shared && g.token <= highest.any:
		w.fail("token: %v comes after %+v", g, highest)
	case g.shared:
		w.highest[g.path] = tokens{highest.writer, max(highest.any, g.token)}
	default:
		w.highest[g.path] = tokens{g.token, g.token}
	}
}

func (r *referee) pendingCalls() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var pending []string
	for c := range maps.Keys(r.calls) {
		pending = append(pending, c.client.name+" is in "+c.what)
	}
	return strings.Join(pending, "\n")
}
