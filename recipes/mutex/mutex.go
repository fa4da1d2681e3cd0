// Package mutex is a fair, reentrant lock across processes.
//
// Re-entry goes by context, since goroutines have no identity: a call whose context
// derives from a live hold on the same session and path nests at no network cost. Calls that
// nest in the same hold take turns, so pass the innermost hold's context to go deeper. Any
// other caller waits, in the same process too.
package mutex

import (
	"context"

	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

// Mutex names a lock. It has no state of its own, so it is cheap to make and safe
// for concurrent use.
type Mutex struct {
	engine  *queue.Engine
	request queue.Request
}

// New returns the mutex at path. It does no I/O, and leaves a bad argument for the
// first call to report.
func New(s *session.Session, path string, options ...recipes.Option) *Mutex {
	return &Mutex{(*queue.Engine)(s), queue.NewRequest("mutex", path, queue.Exclusive, options)}
}

// Lock waits for the lock, through outages and expiry, until ctx ends. ctx bounds only
// the wait: the hold lasts until it is unlocked or lost. A failed call leaves no node.
func (m *Mutex) Lock(ctx context.Context) (*recipes.Hold, error) {
	h, err := m.engine.Acquire(ctx, &m.request)
	return (*recipes.Hold)(h), err
}

// TryLock is Lock, but returns [recipes.ErrBusy] if someone is ahead, and
// [recipes.ErrUnavailable] if it cannot find out within the session timeout.
func (m *Mutex) TryLock(ctx context.Context) (*recipes.Hold, error) {
	h, err := m.engine.Acquire(ctx, m.request.Trying())
	return (*recipes.Hold)(h), err
}

// Do runs fn under the lock, which it keeps until fn returns or panics. The context
// that fn gets ends with ctx and on loss. Do returns the error of fn, which also
// matches [recipes.ErrLost] if the lock was lost meanwhile.
func (m *Mutex) Do(ctx context.Context, fn func(context.Context, *recipes.Hold) error) error {
	return m.engine.Do(ctx, &m.request, func(ctx context.Context, h *queue.Hold) error { return fn(ctx, (*recipes.Hold)(h)) })
}
