package supervisor

import (
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/errs"
)

// Persist is the one retry loop. It runs attempt on the live session, and again after each
// outage, until ctx ends. The attempt must return when ctx or its ZooKeeper session ends.
func Persist[T any](ctx context.Context, s *Supervisor, attempt func(*ZKSession) (T, error)) (T, error) {
	return retry(ctx, s.Live, attempt)
}

// Attempt is Persist, but fails as Call does when there is no session.
func Attempt[T any](ctx context.Context, s *Supervisor, attempt func(*ZKSession) (T, error)) (T, error) {
	return retry(ctx, s.liveInTime, attempt)
}

// Wait is Persist for an fn that may block. It returns when ctx ends, leaving fn to finish.
// The context of fn, and so its watches, end when Wait returns.
func Wait[T any](ctx context.Context, s *Supervisor, fn func(context.Context, *ZKSession) (T, error)) (T, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	return retry(ctx, s.Live, detached(ctx, fn))
}

// Call is Wait, but fails with errs.ErrUnavailable when there has been no session for a whole session timeout.
func Call[T any](ctx context.Context, s *Supervisor, fn func(context.Context, *ZKSession) (T, error)) (T, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	return retry(ctx, s.liveInTime, detached(ctx, fn))
}

// Run is Call for a function with no result.
func (s *Supervisor) Run(ctx context.Context, fn func(context.Context, *ZKSession) error) error {
	_, err := Call(ctx, s, withoutResult(fn))
	return err
}

// Block is Wait for a function with no result.
func (s *Supervisor) Block(ctx context.Context, fn func(context.Context, *ZKSession) error) error {
	_, err := Wait(ctx, s, withoutResult(fn))
	return err
}

func withoutResult(fn func(context.Context, *ZKSession) error) func(context.Context, *ZKSession) (struct{}, error) {
	return func(ctx context.Context, zk *ZKSession) (struct{}, error) { return struct{}{}, fn(ctx, zk) }
}

// retry looks at ctx before it looks at an error, so a context's cause is never taken for an outage.
func retry[T any](ctx context.Context, live func(context.Context) (*ZKSession, error), attempt func(*ZKSession) (T, error)) (none T, _ error) {
	for ctx.Err() == nil {
		zk, err := live(ctx)
		if err != nil {
			return none, err
		}
		value, err := attempt(zk)
		if err == nil || ctx.Err() == nil && !errs.Outage(err) {
			return value, err
		}
		if zk.Conn.Err() != nil {
			<-zk.ctx.Done() // which follows at once
		}
	}
	return none, errs.OfContext(ctx)
}

func (s *Supervisor) liveInTime(ctx context.Context) (*ZKSession, error) {
	s.mu.Lock()
	zk := s.zk
	s.mu.Unlock()
	if zk != nil && zk.ctx.Err() == nil {
		return zk, nil // without the cost of a timer
	}
	bounded, cancel := context.WithTimeout(ctx, time.Duration(s.Timeout()))
	defer cancel()
	zk, err := s.Live(bounded)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = s.Unavailable()
	}
	return zk, err
}

// Do runs fn, which may block, once. It returns when ctx or the ZooKeeper session ends, leaving fn to finish.
func (zk *ZKSession) Do(ctx context.Context, fn func(context.Context) error) error {
	_, err := detached(ctx, withoutResult(func(ctx context.Context, _ *ZKSession) error { return fn(ctx) }))(zk)
	return err
}

func detached[T any](ctx context.Context, fn func(context.Context, *ZKSession) (T, error)) func(*ZKSession) (T, error) {
	return func(zk *ZKSession) (none T, _ error) {
		var value T
		var err error
		done := make(chan struct{})
		zk.Go(func() {
			defer close(done)
			value, err = fn(ctx, zk)
		})
		if ended := zk.Await(ctx, done); ended != nil {
			return none, ended
		}
		return value, err
	}
}

// Look reads a state, and returns it with the watches that tell when it is out of date.
type Look[T any] func(context.Context, *ZKSession) (_ T, changes []<-chan struct{}, _ error)

// Observe is the one watch loop. It yields what look sees, and then each state that is not the
// same as the last. It yields errs.ErrUnavailable in a long outage, and goes on. It stops
// after any other error, and without one when ctx ends.
func Observe[T any](ctx context.Context, s *Supervisor, look Look[T], same func(a, b T) bool) iter.Seq2[T, error] {
	type view struct {
		state   T
		zk      *ZKSession
		changes []<-chan struct{}
	}
	return func(yield func(T, error) bool) {
		var last *T
		step := func() (more bool) {
			watching, stop := context.WithCancel(ctx)
			defer stop()
			first := last == nil
			v, err := retry(watching, s.liveInTime, detached(watching, func(ctx context.Context, zk *ZKSession) (view, error) {
				// Our server may lag behind the one that told the caller's peer. After that, the watches keep up.
				if first {
					if err := zk.Conn.Sync(ctx); err != nil {
						return view{}, err
					}
				}
				state, changes, err := look(ctx, zk)
				return view{state, zk, changes}, err
			}))
			switch {
			case ctx.Err() != nil:
				return false
			case err != nil:
				last = nil
				return yield(*new(T), err) && errors.Is(err, errs.ErrUnavailable)
			case (last == nil || !same(*last, v.state)) && !yield(v.state, nil):
				return false
			}
			last = &v.state
			_ = v.zk.Await(watching, Either(watching, v.changes...)) // the next look reports what ended
			return true
		}
		for step() {
		}
	}
}

// Await waits for a watch to fire. It returns an error if ctx or the ZooKeeper session ends first.
func (zk *ZKSession) Await(ctx context.Context, fired <-chan struct{}) error {
	select {
	case <-fired:
		return nil
	case <-zk.ctx.Done():
		return context.Cause(zk.ctx)
	case <-ctx.Done():
		return errs.OfContext(ctx)
	}
}

// Either returns a channel that is closed when any of the watches fires. It listens until ctx ends.
func Either(ctx context.Context, watches ...<-chan struct{}) <-chan struct{} {
	if len(watches) == 1 {
		return watches[0]
	}
	fired := make(chan struct{})
	fire := sync.OnceFunc(func() { close(fired) })
	for _, watch := range watches {
		go func() {
			select {
			case <-watch:
				fire()
			case <-fired:
			case <-ctx.Done():
			}
		}()
	}
	return fired
}
