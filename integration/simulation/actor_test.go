package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/clock"
	"github.com/zkrecipes/zkrecipes/recipes"
)

// A role sets up one recipe in a world.
type role struct {
	name  string
	setUp func(*world)
}

var roles = []role{
	{"mutex", castMutex}, {"rwlock", castRWLock}, {"semaphore", castSemaphore}, {"multilock", castMultilock},
	{"overload", castOverload}, {"election", castElection}, {"job", castJob},
	{"barrier", castBarrier}, {"double barrier", castDoubleBarrier},
	{"updates", castUpdates}, {"guarded writes", castGuardedWrites}, {"names", castNames}, {"group", castGroup}, {"shards", castShards},
}

func roleNames() (names []string) {
	for _, r := range roles {
		names = append(names, r.name)
	}
	return names
}

func (w *world) cast() {
	w.highest, w.calls = map[string]tokens{}, map[*call]bool{}
	for _, i := range w.Perm(len(roles))[:1+w.IntN(3)] {
		w.note("with %s", roles[i].name)
		w.tally.add(roles[i].name)
		roles[i].setUp(w)
	}
}

// actor is one goroutine of a client.
type actor struct {
	*world
	*client
	dice
}

func (w *world) actor(c *client) actor { return actor{w, c, w.fork()} }
func (a actor) twin() actor            { return actor{a.world, a.client, a.fork()} }

// repeat makes up to so many goroutines of each client act again and again, while the storm lasts.
func (w *world) repeat(most int, act func(actor)) {
	for _, c := range w.clients {
		for range 1 + w.IntN(most) {
			a := w.actor(c)
			w.busy.Go(func() {
				for clock.Sleep(w.storm, a.pause()) && !c.closed.Load() {
					act(a)
				}
			})
		}
	}
}

// survivors are the clients that have not been closed.
func (w *world) survivors() []*client {
	return slices.DeleteFunc(slices.Clone(w.clients), func(c *client) bool { return c.closed.Load() })
}

// pause mostly ends on the beat, so that callers come together and share nodes.
func (a actor) pause() time.Duration {
	pause := a.upTo(pick(a.dice, 0, 5*time.Millisecond, a.timeout/4, a.timeout/4))
	if a.oneIn(4) {
		return pause
	}
	return pause + a.beat - (time.Since(a.started)+pause)%a.beat
}

// work takes some time. If ctx ends it may be slow to stop.
func (a actor) work(ctx context.Context) {
	length := a.upTo(pick(a.dice, 0, 2*time.Millisecond, 20*time.Millisecond, a.longest, a.longest))
	if a.storm.Err() != nil {
		length = min(length, a.timeout/10)
	}
	if !clock.Sleep(ctx, length) {
		time.Sleep(pick(a.dice, 0, a.timeout/10))
	}
}

// call is one call of the library's, from its start until it holds or returns.
type call struct {
	world  *world
	client *client
	what   string
	began  time.Time
	ctx    context.Context
	stop   func()
	ended  atomic.Pointer[time.Time] // when ctx did
	// nested says that ctx comes from a hold.
	nested bool
}

// nesting marks the contexts that come from a hold.
type nesting struct{}

func within(h hold) context.Context { return context.WithValue(h.Context(), nesting{}, true) }

// Causes that the library could take for errors of its own.
var causes = []error{nil, errors.New("a sibling failed"), recipes.ErrLost, recipes.ErrBusy, recipes.ErrClosed, context.DeadlineExceeded}

// begin starts a call whose context may well end first.
func (a actor) begin(parent context.Context, what string) *call {
	after, cause := a.upTo(pick(a.dice, 3*time.Millisecond, 50*time.Millisecond, a.timeout)), pick(a.dice, causes...)
	switch a.IntN(6) {
	case 0:
		ctx, cancel := context.WithTimeoutCause(parent, after, cause)
		return a.track(ctx, what, cancel)
	case 1:
		ctx, cancel := context.WithCancelCause(parent)
		timer := time.AfterFunc(after, func() { cancel(cause) })
		return a.track(ctx, what, func() { timer.Stop(); cancel(nil) })
	}
	return a.beginPatiently(parent, what)
}

func (a actor) beginPatiently(parent context.Context, what string) *call {
	return a.track(parent, what, func() {})
}

func (a actor) track(ctx context.Context, what string, cancel func()) *call {
	a.tally.add("calls")
	c := &call{world: a.world, client: a.client, what: what, began: time.Now(), ctx: ctx, nested: ctx.Value(nesting{}) != nil}
	forget := context.AfterFunc(ctx, func() { c.ended.Store(new(time.Now())) })
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls[c] = true
	c.stop = func() {
		forget()
		cancel()
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.calls, c)
	}
	return c
}

// succeeded checks the result of a wait, and that it came in time.
func (c *call) succeeded(err error, expected ...error) bool {
	w := c.world
	if ended := c.ended.Load(); ended != nil && time.Since(*ended) > 50*time.Millisecond {
		w.fail("%s's %s returned %v after its context ended", c.client.name, c.what, time.Since(*ended))
	}
	if err != nil {
		c.explain(err, expected...)
	}
	return err == nil
}

// explain requires an error to be one of expected, or to have a reason.
func (c *call) explain(err error, expected ...error) {
	w := c.world
	w.note("%s's %s: %v", c.client.name, c.what, err)
	if c.client.closed.Load() {
		expected = append(expected, recipes.ErrClosed)
	}
	if c.nested || w.wasWronged(c.client) {
		expected = append(expected, recipes.ErrLost)
	}
	isExpected := slices.ContainsFunc(expected, func(target error) bool { return errors.Is(err, target) })
	if !isExpected && (c.ctx.Err() == nil || !errors.Is(err, c.ctx.Err()) || !errors.Is(err, context.Cause(c.ctx))) {
		w.fail("%s's %s failed without reason: %v", c.client.name, c.what, err)
	}
}

// hold is what the recipes' holds have in common.
type hold interface {
	Context() context.Context
	Err() error
}

// release unlocks, unless the hold is lost and the actor forgets it: it must then let go by itself.
func (a actor) release(h hold, unlock func() error) {
	if h.Err() != nil && a.oneIn(2) {
		a.tally.add("holds forgotten")
		return
	}
	a.checkUnlock(unlock())
}

func (a actor) checkUnlock(err error) {
	if err != nil && !errors.Is(err, recipes.ErrLost) && !errors.Is(err, recipes.ErrClosed) {
		a.fail("%s could not unlock: %v", a.name, err)
	}
}

// audit has the first client, which is never closed, check something once all calls have ended.
func (w *world) audit(what string, check func(actor) error) {
	w.audits = append(w.audits, func() {
		if err := check(w.actor(w.clients[0])); err != nil {
			w.must(fmt.Errorf("%s: %w", what, err))
		}
	})
}
