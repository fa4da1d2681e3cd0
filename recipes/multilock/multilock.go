// Package multilock takes several locks, all or none.
//
// It takes them in the order of their paths, whatever order they were given in, so a
// transfer from A to B cannot deadlock with one from B to A. Each member is an ordinary
// mutex or read/write lock, which others may use alone.
package multilock

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

// MaxMembers is the most locks that can be taken together.
const MaxMembers = 5_000

// Member is one lock of a [MultiLock].
type Member struct {
	path string
	mode queue.Mode
}

// Exclusive is the mutex at path.
func Exclusive(path string) Member { return Member{path, queue.Exclusive} }

// Shared is the read lock at path.
func Shared(path string) Member { return Member{path, queue.Read} }

// Write is the write lock at path. It differs from [Exclusive] only for Curator, whose
// read/write lock does not see a mutex's nodes.
func Write(path string) Member { return Member{path, queue.Write} }

// MultiLock names a set of locks. It has no state of its own, so it is cheap to make
// and safe for concurrent use.
type MultiLock struct {
	engine  *queue.Engine
	whole   queue.Request
	members []queue.Request // in order of path
}

// New returns the lock over members. A path given twice is taken once, exclusively if
// either asks for that. New does no I/O, and leaves a bad argument for the first call
// to report. [recipes.WithMaxWait] bounds the wait for all members together.
func New(s *session.Session, members []Member, options ...recipes.Option) *MultiLock {
	l := &MultiLock{engine: (*queue.Engine)(s)}
	if len(members) == 0 || len(members) > MaxMembers {
		l.whole.Err = fmt.Errorf("%w: a multilock has 1 to %d members, not %d", recipes.ErrInvalidArgument, MaxMembers, len(members))
		return l
	}
	members = slices.Clone(members)
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.mode, b.mode) }) // readers last
	for _, member := range members {
		request := queue.NewRequest("multilock", member.path, member.mode, options)
		l.whole = request
		if request.Err != nil {
			return l
		}
		request.Recipe, request.MaxWait = "", 0
		l.members = append(l.members, request)
	}
	slices.SortStableFunc(l.members, func(a, b queue.Request) int { return strings.Compare(a.Path, b.Path) })
	l.members = slices.CompactFunc(l.members, func(a, b queue.Request) bool { return a.Path == b.Path })
	// Calls that have an exclusive member in common go through its queue one by one.
	if i := slices.IndexFunc(l.members, func(member queue.Request) bool { return !member.Marker.Shared() }); i >= 0 {
		l.whole.Path, l.whole.Abreast = l.members[i].Path, 1
	}
	return l
}

// Lock waits for all the locks, as mutex.Mutex.Lock waits for one. A failed call holds none.
func (l *MultiLock) Lock(ctx context.Context) (*Hold, error) { return l.lock(ctx, &l.whole) }

// TryLock is Lock, but returns [recipes.ErrBusy] if someone is ahead on any of them.
func (l *MultiLock) TryLock(ctx context.Context) (*Hold, error) { return l.lock(ctx, l.whole.Trying()) }

// Do runs fn under all the locks, as mutex.Mutex.Do does under one.
func (l *MultiLock) Do(ctx context.Context, fn func(context.Context, *Hold) error) error {
	h, err := l.Lock(ctx)
	if err != nil {
		return err
	}
	return h.all.Do(ctx, func(ctx context.Context) error { return fn(ctx, h) })
}

func (l *MultiLock) lock(ctx context.Context, whole *queue.Request) (*Hold, error) {
	if whole.Err != nil {
		return nil, whole.Err
	}
	requests := make([]*queue.Request, len(l.members))
	for i, member := range l.members {
		member.Try = whole.Try
		requests[i] = &member
	}
	h := &Hold{tokens: make(map[string]int64, len(requests))}
	var err error
	h.all, err = l.engine.Wait(ctx, whole, func(ctx context.Context, a *queue.Attempt) (*queue.Hold, error) {
		holds, err := a.TakeAll(ctx, requests)
		if err != nil {
			return nil, err
		}
		for i, hold := range holds {
			h.tokens[requests[i].Path] = hold.Token()
		}
		return holds[len(holds)-1], nil
	})
	if err != nil {
		return nil, err
	}
	return h, nil
}

// Hold is a [recipes.Hold] on several locks. It is safe for concurrent use.
type Hold struct {
	all    *queue.Hold
	tokens map[string]int64
}

// Context ends on Unlock, and when any of the locks is lost. Locking a member with it re-enters.
func (h *Hold) Context() context.Context { return h.all.Context() }

// Token returns the fencing token of the member at path, or 0, which every fence
// refuses, if there is none. No single token rises on all the paths.
func (h *Hold) Token(path string) int64 {
	clean, _ := zpath.Clean(path) // empty if it is invalid
	return h.tokens[clean]
}

// Err returns nil while all the locks are held, as [recipes.Hold.Err] does.
func (h *Hold) Err() error { return h.all.Err() }

// ValidUntil returns the end of the lease, as [recipes.Hold.ValidUntil] does.
func (h *Hold) ValidUntil() time.Time { return h.all.ValidUntil() }

// Unlock releases all the locks, as [recipes.Hold.Unlock] releases one.
func (h *Hold) Unlock() error { return h.all.Unlock() }
