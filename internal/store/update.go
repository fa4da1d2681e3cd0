package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/zkrecipes/zkrecipes/internal/errs"
)

// update is one call of Set or Update. Its function runs on the caller's goroutine, so it never
// outlives the call, and a panic is the caller's.
type update struct {
	claim
	data    []byte      // of a Set
	old     chan []byte // for the function of an Update
	changed chan change
	left    chan struct{}
	done    chan error
}

type change struct {
	data []byte
	err  error
}

func (u *update) isSet() bool { return u.old == nil }

// errSlow means that an update's function has kept others waiting.
var errSlow = errors.New("too slow to share a write")

// Set gives the node this data, and creates it if need be.
func (s *Store) Set(ctx context.Context, path string, data []byte) error {
	return s.await(ctx, path, &update{data: bytes.Clone(data)}, nil, true)
}

// Update gives the node what fn makes of its data, unless somebody else writes in between. Then it starts again.
func (s *Store) Update(ctx context.Context, path string, fn func(old []byte) ([]byte, error)) error {
	try := func(shares bool) error {
		return s.await(ctx, path, &update{old: make(chan []byte), changed: make(chan change, 1)}, fn, shares)
	}
	if err := try(true); !errors.Is(err, errSlow) {
		return err
	}
	return try(false)
}

func (s *Store) await(ctx context.Context, path string, u *update, fn func([]byte) ([]byte, error), shares bool) error {
	if err := errs.OfContext(ctx); err != nil {
		return err
	}
	u.left, u.done = make(chan struct{}), make(chan error, 1)
	q := s.join(path, u, shares)
	defer q.leave(u)
	for {
		select {
		case old := <-u.old:
			data, err := fn(bytes.Clone(old))
			// The function may have ended the context itself, and then expects no write.
			u.changed <- change{bytes.Clone(data), cmp.Or(err, errs.OfContext(ctx))}
		case err := <-u.done:
			return err
		case <-ctx.Done():
			if len(u.done) == 0 {
				return u.giveUp(errs.OfContext(ctx))
			}
		}
	}
}

// join puts u in the path's queue, or else in one of its own.
func (s *Store) join(path string, u *update, shares bool) *queue {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.queues[path]
	if q == nil || !shares {
		q = &queue{store: s, path: path}
		q.ctx, q.cancel = context.WithCancel(context.Background())
	}
	if shares {
		s.queues[path] = q
	}
	q.waiting = append(q.waiting, u)
	q.callers++
	if !q.running {
		q.running = true
		go q.run()
	}
	return q
}

func (q *queue) leave(u *update) {
	close(u.left)
	q.store.mu.Lock()
	defer q.store.mu.Unlock()
	q.callers--
	if len(q.waiting) > 2*q.callers { // in an outage nothing else would drop them
		q.waiting = slices.DeleteFunc(q.waiting, (*update).hasLeft)
	}
	if q.callers == 0 {
		q.cancel()
		if q.store.queues[q.path] == q {
			delete(q.store.queues, q.path)
		}
	}
}

func (u *update) hasLeft() bool {
	select {
	case <-u.left:
		return true
	default:
		return u.state.Load() == givenUp
	}
}
