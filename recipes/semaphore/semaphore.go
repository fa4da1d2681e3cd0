// Package semaphore hands out a fixed number of permits across processes, first come,
// first served. It is safe on one path with Curator's InterProcessSemaphoreV2.
//
// Curator calls a permit a lease, and so do the node names and [MaxLeases].
//
// There is no re-entry: every call takes permits of its own.
package semaphore

import (
	"context"
	"errors"
	"fmt"

	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

// MaxLeases is the most permits that a semaphore can have.
const MaxLeases = 10_000

// ErrMismatch means that a permit on the path was taken by a client with another number
// of permits. To change the number, let all permits be returned first. Curator's clients
// do not record theirs, so they cannot be checked.
var ErrMismatch = errors.New("clients disagree on the number of leases")

// Semaphore names a semaphore. It has no state of its own, so it is cheap to make and
// safe for concurrent use.
type Semaphore struct {
	engine   *queue.Engine
	capacity int
	whole    queue.Request
	// Callers who must wait line up at the gate, a mutex. Only its holder waits for
	// permits, so two callers never each hold a part of what they need.
	gate   queue.Request
	permit queue.Request
}

// New returns the semaphore at path, with n permits. It does no I/O, and leaves a bad
// argument for the first call to report. Node names are always Curator's.
func New(s *session.Session, path string, n int, options ...recipes.Option) *Semaphore {
	whole := queue.NewRequest("semaphore", path, queue.Exclusive, options)
	if whole.Err == nil && (n < 1 || n > MaxLeases) {
		whole.Err = fmt.Errorf("%w: a semaphore has 1 to %d permits, not %d", recipes.ErrInvalidArgument, MaxLeases, n)
	}
	gate := queue.Spec{Path: whole.Path + "/" + order.SemaphoreGate, Marker: order.Lock, Persistent: whole.Persistent}
	permit := whole.Spec
	permit.Path, permit.Marker = whole.Path+"/"+order.SemaphorePermits, order.PermitMarker(n)
	return &Semaphore{
		engine: (*queue.Engine)(s), capacity: n, whole: whole,
		gate:   queue.Request{Spec: gate, Rule: queue.InOrder{}},
		permit: queue.Request{Spec: permit, Rule: firstOf(n), Alone: true, MayShareToken: n > 1},
	}
}

// Acquire waits for count permits, all or none, as mutex.Mutex.Lock waits for a lock.
// The one hold stands for them all: it is lost if any is, and Unlock returns them.
// Its token is of no use for fencing, since permits are held side by side.
func (s *Semaphore) Acquire(ctx context.Context, count int) (*recipes.Hold, error) {
	return s.acquire(ctx, count, s.whole)
}

// TryAcquire is Acquire, but returns [recipes.ErrBusy] if too few permits are free or
// someone is waiting.
func (s *Semaphore) TryAcquire(ctx context.Context, count int) (*recipes.Hold, error) {
	return s.acquire(ctx, count, *s.whole.Trying())
}

// Do runs fn with count permits, as mutex.Mutex.Do does with a lock.
func (s *Semaphore) Do(ctx context.Context, count int, fn func(context.Context, *recipes.Hold) error) error {
	h, err := s.Acquire(ctx, count)
	if err != nil {
		return err
	}
	return (*queue.Hold)(h).Do(ctx, func(ctx context.Context) error { return fn(ctx, h) })
}

func (s *Semaphore) acquire(ctx context.Context, count int, whole queue.Request) (*recipes.Hold, error) {
	if whole.Err != nil {
		return nil, whole.Err
	}
	if count < 1 || count > s.capacity {
		return nil, fmt.Errorf("%w: cannot take %d of %d leases", recipes.ErrInvalidArgument, count, s.capacity)
	}
	whole.Abreast = 1
	if count == 1 {
		whole.Abreast = min(2*s.capacity, 2*maxStraight) // those that hold, and those whose permits are next
	}
	h, err := s.engine.Wait(ctx, &whole, func(ctx context.Context, a *queue.Attempt) (*queue.Hold, error) {
		return call{s, a, count, whole.Try}.run(ctx)
	})
	return (*recipes.Hold)(h), err
}
