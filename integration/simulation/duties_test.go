package simulation

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/recipes/once"
)

// follow has each client read a watch, at its own pace. In the end it must have seen a state that isFinal.
func follow[T any](w *world, what string, watch func(*client) iter.Seq2[T, error], isFinal func(T, error) bool) {
	for _, c := range w.clients {
		a := w.actor(c)
		var current atomic.Bool
		w.onDuty.Go(func() {
			for state, err := range watch(c) {
				current.Store(isFinal(state, err))
				time.Sleep(a.upTo(w.timeout / 10))
			}
		})
		w.audits = append([]func(){func() {
			if !current.Load() && !c.closed.Load() {
				w.fail("liveness: %s has a stale view of %s", c.name, what)
			}
		}}, w.audits...)
	}
}

func (w *world) watchQueue(path string) {
	if w.oneIn(3) {
		follow(w, path, func(c *client) iter.Seq2[inspect.Status, error] { return inspect.Watch(w.duty, c.Session, path) },
			func(s inspect.Status, err error) bool { return err == nil && len(s.Queue) == 0 })
	}
}

func castElection(w *world) {
	const path = "/election"
	w.repeat(2, func(a actor) {
		e, c := leader.New(a.Session, path), a.begin(w.life, "election")
		defer c.stop()
		lead := func(ctx context.Context, term *leader.Term) error {
			defer a.enter(term.Context(), &grant{call: c, path: path, token: term.Token()})()
			_ = term.Proclaim(ctx, []byte(a.name)) // it may fail as the term does
			a.work(ctx)
			return nil
		}
		if a.oneIn(2) {
			if err := e.Run(c.ctx, lead); c.ctx.Err() == nil {
				a.checkUnlock(err)
			}
			return
		}
		term, err := e.Campaign(c.ctx)
		if c.succeeded(err) {
			_ = lead(term.Context(), term)
			a.release(term, term.Resign)
		}
	})
	follow(w, path, func(c *client) iter.Seq2[leader.Info, error] { return leader.New(c.Session, path).Observe(w.duty) },
		func(_ leader.Info, err error) bool { return errors.Is(err, leader.ErrNoLeader) })
}

var errJobFailed = errors.New("the job failed")

// ticks is what has become of a job's ticks.
type ticks struct {
	mu        sync.Mutex
	latest    time.Time
	succeeded bool
}

func castJob(w *world) {
	const path = "/job"
	period, retries := w.timeout/2, w.oneIn(2)
	options := []recipes.Option{once.WithErrorHandler(func(err error) { w.note("job: %v", err) })}
	if retries {
		options = append(options, once.WithRetry())
	}
	var seen ticks
	run := func(a actor, c *call) task {
		return func(ctx context.Context, h *recipes.Hold) error {
			defer a.enter(h.Context(), &grant{call: c, path: path, token: h.Token()})()
			w.tally.add("ticks run")
			tick, fails := once.TickOf(ctx), a.oneIn(3)
			seen.mu.Lock()
			// With retries, a success is repeated if a fault keeps it from being recorded.
			again := tick.Equal(seen.latest) && (!retries || seen.succeeded && w.gentle)
			if (again || tick.Before(seen.latest)) && !w.wasWronged(a.client) || again && !retries {
				w.fail("tick: %s runs %v after %v", a.name, tick, seen.latest)
			}
			if !tick.Before(seen.latest) {
				seen.latest, seen.succeeded = tick, !fails
			}
			seen.mu.Unlock()
			if w.storm.Err() == nil {
				a.work(ctx)
			}
			if fails {
				return errJobFailed
			}
			return nil
		}
	}
	if w.oneIn(2) {
		w.repeat(2, func(a actor) {
			c := a.begin(w.life, "job")
			defer c.stop()
			_ = once.New(a.Session, path, period, options...).Do(c.ctx, run(a, c)) // any outcome may be right
			time.Sleep(period / 10)
		})
	}
	for _, client := range w.clients {
		a := w.actor(client)
		w.onDuty.Go(func() {
			c := a.beginPatiently(w.duty, "Job.Run")
			defer c.stop()
			err := once.Cron(a.Session, path, fmt.Sprint("@every ", period), options...).Run(c.ctx, run(a, c))
			c.explain(err)
		})
	}
	w.kept.Add(2) // its path and its claim
	w.audit("the job", func(a actor) error {
		last, err := once.New(a.Session, path, period).Last(w.life)
		if err == nil && time.Since(last.Tick) > 2*period {
			return fmt.Errorf("its last tick was %v ago", time.Since(last.Tick))
		}
		return err
	})
}
