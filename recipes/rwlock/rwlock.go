// Package rwlock is a fair, reentrant read/write lock across processes.
//
// Callers are served in order, so readers cannot starve a writer. Re-entry goes by
// context, as in package mutex, and a nested read never waits for a writer that is waiting.
//
// To downgrade, take the read lock with the write hold's context and then unlock the
// write: no writer gets in between. There is no upgrade.
package rwlock

import (
	"context"

	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

// RWLock names a read/write lock. It has no state of its own, so it is cheap to make
// and safe for concurrent use. Its methods wait and fail as those of mutex.Mutex do.
type RWLock struct {
	engine      *queue.Engine
	write, read queue.Request
}

// New returns the lock at path. It does no I/O, and leaves a bad argument for the
// first call to report.
func New(s *session.Session, path string, options ...recipes.Option) *RWLock {
	return &RWLock{
		engine: (*queue.Engine)(s),
		write:  queue.NewRequest("write", path, queue.Write, options),
		read:   queue.NewRequest("read", path, queue.Read, options),
	}
}

// Lock waits for the write lock. A reader gets
// [recipes.ErrUpgrade] at once.
func (l *RWLock) Lock(ctx context.Context) (*recipes.Hold, error) {
	h, err := l.engine.Acquire(ctx, &l.write)
	return (*recipes.Hold)(h), err
}

// RLock waits for the read lock.
func (l *RWLock) RLock(ctx context.Context) (*recipes.Hold, error) {
	h, err := l.engine.Acquire(ctx, &l.read)
	return (*recipes.Hold)(h), err
}

// TryLock is Lock, but returns [recipes.ErrBusy] if anyone is ahead.
func (l *RWLock) TryLock(ctx context.Context) (*recipes.Hold, error) {
	h, err := l.engine.Acquire(ctx, l.write.Trying())
	return (*recipes.Hold)(h), err
}

// TryRLock is RLock, but returns [recipes.ErrBusy] if a writer is ahead.
func (l *RWLock) TryRLock(ctx context.Context) (*recipes.Hold, error) {
	h, err := l.engine.Acquire(ctx, l.read.Trying())
	return (*recipes.Hold)(h), err
}

// Do runs fn under the write lock, as mutex.Mutex.Do does.
func (l *RWLock) Do(ctx context.Context, fn func(context.Context, *recipes.Hold) error) error {
	return l.engine.Do(ctx, &l.write, func(ctx context.Context, h *queue.Hold) error { return fn(ctx, (*recipes.Hold)(h)) })
}

// RDo runs fn under the read lock, as mutex.Mutex.Do does.
func (l *RWLock) RDo(ctx context.Context, fn func(context.Context, *recipes.Hold) error) error {
	return l.engine.Do(ctx, &l.read, func(ctx context.Context, h *queue.Hold) error { return fn(ctx, (*recipes.Hold)(h)) })
}
