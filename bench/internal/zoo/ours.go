package zoo

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/bench/internal/contest"
	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/bench/internal/systems"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/barrier"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/recipes/multilock"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/recipes/once"
	"github.com/zkrecipes/zkrecipes/recipes/rwlock"
	"github.com/zkrecipes/zkrecipes/recipes/semaphore"
	"github.com/zkrecipes/zkrecipes/session"
)

// Name is zkrecipes' name as a contestant.
const Name = "zkrecipes"

// System is zkrecipes on an ensemble, to set beside the other systems.
var System = systems.System{
	Start: func(ctx context.Context) (systems.Service, error) { return Launch(ctx, NoCarryOver...) },
	Locks: []systems.Lock{{Name: Name, Dial: Dial}},
}

// Ours is zkrecipes as a contestant.
func Ours(e *Ensemble) contest.Contestant {
	return contest.Contestant{Name: Name, Ground: e, Join: join, Unaided: true}
}

// Dial opens a zkrecipes session, with default options unless the round is strict.
func Dial(ctx context.Context, r load.Round, i int) (load.Client, error) {
	var options []session.Option
	if r.Strict {
		options = append(options, session.WithStrictOrder())
	}
	s, err := session.Open(ctx, r.Servers[i], options...)
	return client{s, r.Shape}, err
}

type client struct {
	*session.Session
	shape load.Shape
}

func (c client) Open(path string) load.Lock {
	var options []recipes.Option
	if c.shape.Keep {
		options = append(options, recipes.WithKeep(time.Second))
	}
	switch c.shape.Recipe {
	case load.ReadWrite:
		rw := rwlock.New(c.Session, path, options...)
		read, write := enter(c.shape, rw.RLock, rw.TryRLock, rw.RDo), enter(c.shape, rw.Lock, rw.TryLock, rw.Do)
		return func(ctx context.Context, shared bool, work func(load.Hold)) error {
			if shared {
				return read(ctx, shared, work)
			}
			return write(ctx, shared, work)
		}
	case load.Semaphore:
		sem := semaphore.New(c.Session, path, c.shape.Size)
		return enter(c.shape,
			func(ctx context.Context) (*recipes.Hold, error) { return sem.Acquire(ctx, 1) },
			func(ctx context.Context) (*recipes.Hold, error) { return sem.TryAcquire(ctx, 1) },
			func(ctx context.Context, fn func(context.Context, *recipes.Hold) error) error {
				return sem.Do(ctx, 1, fn)
			})
	case load.MultiLock:
		var members []multilock.Member
		for i := range c.shape.Size {
			members = append(members, multilock.Exclusive(path+"-"+strconv.Itoa(i)))
		}
		all := multilock.New(c.Session, members)
		return enter(c.shape, all.Lock, all.TryLock, all.Do)
	case load.Election:
		return cycle(func(ctx context.Context) (term, error) {
			t, err := leader.New(c.Session, path).Campaign(ctx)
			return term{t}, err
		})
	case load.Job:
		job := once.New(c.Session, path, time.Hour)
		return func(ctx context.Context, _ bool, work func(load.Hold)) error {
			err := job.Do(ctx, func(_ context.Context, h *recipes.Hold) error { work(h); return nil })
			if errors.Is(err, once.ErrClaimed) {
				return nil // as good an answer as a run
			}
			return err
		}
	case load.Barrier:
		gate := barrier.New(c.Session, path)
		return func(ctx context.Context, _ bool, _ func(load.Hold)) error {
			return cmp.Or(gate.Set(ctx), gate.Remove(ctx), gate.Wait(ctx))
		}
	case load.DoubleBarrier:
		return c.group(barrier.NewDouble(c.Session, path, c.shape.Size))
	default:
		m := mutex.New(c.Session, path, options...)
		return enter(c.shape, m.Lock, m.TryLock, m.Do)
	}
}

// enter goes through the entry point that the shape asks for.
func enter[H hold](s load.Shape, wait, try func(context.Context) (H, error), do func(context.Context, func(context.Context, H) error) error) load.Lock {
	switch {
	case s.Do:
		return func(ctx context.Context, _ bool, work func(load.Hold)) error {
			return do(ctx, func(_ context.Context, h H) error { work(h); return nil })
		}
	case s.Try:
		return cycle(func(ctx context.Context) (H, error) {
			h, err := try(ctx)
			if errors.Is(err, recipes.ErrBusy) {
				return wait(ctx)
			}
			return h, err
		})
	}
	return cycle(wait)
}

// group takes a whole group through a double barrier.
func (c client) group(double *barrier.Double) load.Lock {
	return func(ctx context.Context, _ bool, _ func(load.Hold)) error {
		var members errgroup.Group
		for range c.shape.Size {
			members.Go(func() error {
				member, err := double.Enter(ctx)
				if err != nil {
					return err
				}
				return member.Leave(ctx)
			})
		}
		return members.Wait()
	}
}

type hold interface {
	load.Hold
	Unlock() error
}

func cycle[H hold](acquire func(context.Context) (H, error)) load.Lock {
	return func(ctx context.Context, _ bool, work func(load.Hold)) error {
		h, err := acquire(ctx)
		if err != nil {
			return err
		}
		work(h)
		return h.Unlock()
	}
}

type term struct{ *leader.Term }

func (t term) Unlock() error { return t.Resign() }

// SessionOf returns the session of a client from Dial.
func SessionOf(c load.Client) *session.Session { return c.(client).Session }
