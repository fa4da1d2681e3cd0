package zoo

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/bench/internal/contest"
	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/recipes/barrier"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/session"
)

var errEarly = errors.New("a waiter was let through early")

// team is our sessions for a round. It adds the recipes that are timed in trials.
type team struct{ *contest.Clients }

func join(ctx context.Context, r load.Round) (contest.Team, error) {
	clients, err := contest.Dial(Dial).All(ctx, r)
	return team{clients}, err
}

func (t team) Play(ctx context.Context) (load.Tally, error) {
	trial, ok := map[load.Recipe]func(context.Context, string) (time.Duration, error){
		load.Barrier:       t.barrier,
		load.DoubleBarrier: t.doubleBarrier,
		load.Election:      t.election,
		load.Observer:      t.observer,
	}[t.Round.Recipe]
	if !ok {
		return t.Clients.Play(ctx)
	}
	return load.Repeat(t.Round, func(path string) (time.Duration, error) { return trial(ctx, path) })
}

// barrier times the removal of a barrier, up to the last waiter's release.
func (t team) barrier(ctx context.Context, path string) (time.Duration, error) {
	gate := barrier.New(t.session(0), path)
	if err := gate.Set(ctx); err != nil {
		return 0, err
	}
	var open atomic.Bool
	var waiters errgroup.Group
	for id := range t.Round.Crowd() {
		waiters.Go(func() error {
			return errors.Join(barrier.New(t.session(id), path).Wait(ctx), require(open.Load()))
		})
	}
	time.Sleep(t.Round.Settle())
	open.Store(true)
	start := time.Now()
	err := errors.Join(gate.Remove(ctx), waiters.Wait())
	return time.Since(start), err
}

// doubleBarrier times a whole crowd's way in and out.
func (t team) doubleBarrier(ctx context.Context, path string) (time.Duration, error) {
	size := t.Round.Crowd()
	var entering, leaving atomic.Int64
	members, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for id := range size {
		members.Go(func() error {
			entering.Add(1)
			m, err := barrier.NewDouble(t.session(id), path, size).Enter(ctx)
			err = errors.Join(err, require(entering.Load() == int64(size)))
			if err != nil {
				return err
			}
			leaving.Add(1)
			return errors.Join(m.Leave(ctx), require(leaving.Load() == int64(size)))
		})
	}
	err := members.Wait()
	return time.Since(start), err
}

// election times a leader's resignation, up to the start of its successor's term.
func (t team) election(ctx context.Context, path string) (time.Duration, error) {
	first, err := leader.New(t.session(0), path).Campaign(ctx)
	if err != nil {
		return 0, err
	}
	var resigning atomic.Bool
	var elected time.Time
	var successor errgroup.Group
	successor.Go(func() error {
		lead := func(context.Context, *leader.Term) error {
			elected = time.Now()
			return require(resigning.Load())
		}
		if t.Round.Do {
			return leader.New(t.session(1), path).Run(ctx, lead)
		}
		next, err := leader.New(t.session(1), path).Campaign(ctx)
		if err != nil {
			return err
		}
		return errors.Join(lead(ctx, next), next.Resign())
	})
	time.Sleep(t.Round.Settle())
	resigning.Store(true)
	start := time.Now()
	err = errors.Join(first.Resign(), successor.Wait())
	return elected.Sub(start), err
}

// observer times a leader's resignation, until a third session knows the successor.
func (t team) observer(ctx context.Context, path string) (time.Duration, error) {
	first, err := leader.New(t.session(0), path).Campaign(ctx)
	if err != nil {
		return 0, err
	}
	var next *leader.Term
	var seen time.Time
	var others errgroup.Group
	others.Go(func() (err error) {
		next, err = leader.New(t.session(1), path).Campaign(ctx)
		return err
	})
	others.Go(func() error {
		for info, err := range leader.New(t.session(2), path).Observe(ctx) {
			if err != nil || info.Token != first.Token() {
				seen = time.Now()
				return err
			}
		}
		return ctx.Err()
	})
	time.Sleep(t.Round.Settle())
	start := time.Now()
	if err := errors.Join(first.Resign(), others.Wait()); err != nil {
		return 0, err
	}
	return seen.Sub(start), next.Resign()
}

func (t team) session(id int) *session.Session { return SessionOf(t.Each[id%len(t.Each)]) }

func require(due bool) error {
	if !due {
		return errEarly
	}
	return nil
}
