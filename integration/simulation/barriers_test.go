package simulation

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/clock"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/barrier"
)

func castBarrier(w *world) {
	const path = "/barriers/gate"
	var upSince atomic.Pointer[time.Time] // while it is sure to be up
	keeper, stopped := w.actor(w.clients[0]), make(chan struct{})
	go func() {
		defer close(stopped)
		b, sure := barrier.New(keeper.Session, path), true
		for w.storm.Err() == nil {
			for i, change := range []func(context.Context) error{b.Set, b.Remove} {
				upSince.Store(nil)
				c := keeper.beginPatiently(w.life, "Set or Remove")
				sure = c.succeeded(change(c.ctx), recipes.ErrUnavailable, recipes.ErrOutcomeUnknown) && sure
				c.stop()
				if i == 0 && sure {
					upSince.Store(new(time.Now()))
				}
				time.Sleep(time.Millisecond + keeper.pause())
			}
		}
	}()
	w.repeat(2, func(a actor) {
		c := a.begin(w.life, "Wait")
		defer c.stop()
		passed := c.succeeded(barrier.New(a.Session, path).Wait(c.ctx))
		if since := upSince.Load(); passed && since != nil && since.Before(c.began) {
			w.fail("%s passed a barrier that was up", a.name)
		}
	})
	w.calmed = append(w.calmed, func() {
		<-stopped
		w.must(barrier.New(w.operator, path).Remove(w.life))
	})
}

func castDoubleBarrier(w *world) {
	const path = "/barriers/phases"
	size := len(w.clients)
	var members sync.WaitGroup
	for _, c := range w.clients {
		a := w.actor(c)
		members.Go(func() {
			// One who missed a round may wait in vain for the next, so the storm's end ends the wait.
			for clock.Sleep(w.storm, a.pause()) && !c.closed.Load() {
				a.phase(w.storm, barrier.NewDouble(a.Session, path, size), path)
			}
		})
	}
	w.busy.Go(members.Wait)
	w.audit("a last round", func(actor) error {
		survivors := w.survivors()
		failures := make([]error, len(survivors))
		for i, c := range survivors {
			members.Go(func() {
				member, err := barrier.NewDouble(c.Session, path, len(survivors)).Enter(w.life)
				if err == nil {
					err = member.Leave(w.life)
				}
				failures[i] = err
			})
		}
		members.Wait()
		return errors.Join(failures...)
	})
}

// phase checks that nobody gets out while a member that was inside with it still works.
func (a actor) phase(ctx context.Context, double *barrier.Double, path string) {
	enter := a.begin(ctx, "Enter")
	defer enter.stop()
	member, err := double.Enter(enter.ctx)
	if !enter.succeeded(err) {
		return
	}
	g := &grant{call: enter, path: path, shared: true}
	exit := a.enter(member.Context(), g)
	a.work(member.Context())
	exit()
	a.mu.Lock()
	together := a.company(g)
	a.mu.Unlock()

	leave := a.begin(a.life, "Leave")
	defer leave.stop()
	if !leave.succeeded(member.Leave(leave.ctx), recipes.ErrLost) {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, other := range a.company(g) {
		if slices.Contains(together, other) && !a.isExcused(g) {
			a.fail("%s left before %v", a.name, other)
		}
	}
}
