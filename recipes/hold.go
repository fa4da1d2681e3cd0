// Package recipes has what all recipes share: the [Hold], options, errors and [Path].
// The recipes themselves are its subpackages, starting with mutex.
//
// A hold says when to stop: work under its context, and stop within T/10 of that
// ending, where T is the session timeout. No lock can stop a process that is paused
// for longer, so pass [Hold.Token] to a resource that must never take a late write.
package recipes

import (
	"context"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/queue"
)

// Hold is one grant of a lock. It is safe for concurrent use.
type Hold queue.Hold

// Context ends on Unlock, on loss, and on the loss of a hold that this one was taken
// within. Its cause is then [Hold.Err]. It ends at least T/10 before the ensemble can
// give the lock to another, with no help from a server.
//
// It has the values of the context given to Lock, but not its deadline. Locking the
// same path with it, or with a context derived from it, re-enters. Calls that re-enter the
// same hold take turns.
func (h *Hold) Context() context.Context { return (*queue.Hold)(h).Context() }

// Token returns the fencing token. On one path, each exclusive hold's token is above
// that of every hold before it. Nested holds and a downgrade keep the token.
func (h *Hold) Token() int64 { return (*queue.Hold)(h).Token() }

// Err returns nil while the lock is held, and then for good [ErrLost], [ErrClosed] or,
// after Unlock, [ErrNotHeld]. It reads the clock, so it is right at once after a pause.
func (h *Hold) Err() error { return (*queue.Hold)(h).Err() }

// ValidUntil returns the end of the lease: the session cannot expire before it. It
// moves forward while the session is healthy. Once the hold has ended it is not in the
// future, except for what is left of a lease that could not be renewed.
func (h *Hold) ValidUntil() time.Time { return (*queue.Hold)(h).ValidUntil() }

// Node returns the path of the hold's node, relative to the chroot.
func (h *Hold) Node() string { return (*queue.Hold)(h).Place().Node() }

// Unlock releases the hold. A lost one lets go by itself T/10 after its context ended, or
// under Do when the function returns.
//
// Unless a nested or sharing caller remains, the node is gone when Unlock returns. It
// waits at most T/10, and then leaves the delete to be retried while the session lives.
// It returns [ErrLost] if ownership lapsed, [ErrClosed] after the session's Close, and
// [ErrNotHeld] the second time.
func (h *Hold) Unlock() error { return (*queue.Hold)(h).Unlock() }

// Contended returns a channel that is closed when someone waits for this hold, so that
// a long holder can yield. The first call starts watching; others pay nothing.
// The channel says nothing about the hold's end.
func (h *Hold) Contended() <-chan struct{} { return (*queue.Hold)(h).Contended() }

// Revoked returns a channel that is closed when someone asks this holder to let go, with
// zkctl revoke or Curator's Revoker. It is only a request, and otherwise like [Hold.Contended].
func (h *Hold) Revoked() <-chan struct{} { return (*queue.Hold)(h).Revoked() }
