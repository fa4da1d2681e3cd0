package recipes

import (
	"slices"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/queue"
)

// Option configures a recipe.
type Option func(*options)

type options = queue.Options

// WithMaxWait makes a call give up with [ErrBusy] after d. If there is no connection
// at that moment, the error matches [ErrUnavailable] too. With d of zero or less, a call
// does not wait for others at all, like TryLock.
func WithMaxWait(d time.Duration) Option {
	return func(o *options) { o.MaxWait, o.Try = d, d <= 0 }
}

// WithData stores up to 256 KiB in the caller's node, for zkctl and leader.Info to
// show. By default anyone who can reach the ensemble can read it.
func WithData(data []byte) Option {
	data = slices.Clone(data)
	return func(o *options) { o.Data = data }
}

// WithKeep leaves the node of a mutex or read/write lock in place for up to d after Unlock, while
// nobody else waits. The session's next call with the same options is then granted in memory. That suits a read lock
// taken on each request, and keys that mostly return to one process.
//
// In return, a rival can be passed until the session has seen it, also under session.WithStrictOrder.
// Our tries wait a moment for an idle node to go, but other libraries' fail once. And a keeper that
// crashes blocks the lock for a session timeout, as a holder does.
func WithKeep(d time.Duration) Option {
	return func(o *options) { o.Keep = d }
}

// Naming is a style of node names. We see the nodes of every style, but another
// library sees only its own, so a path shared with one must use its style. A call that finds
// the node of a kazoo or Curator recipe that would ignore its own gets [ErrInvalidArgument].
type Naming string

// The naming styles.
const (
	// CuratorNames, the default, suits Curator's InterProcessMutex, LeaderSelector and
	// InterProcessReadWriteLock, and go-zookeeper's Lock, which also needs
	// [WithPersistentParents].
	CuratorNames Naming = "curator"
	// LatchNames suits Curator's LeaderLatch. It has no names for a read/write lock, and
	// rules out Proclaim.
	LatchNames Naming = "latch"
	// KazooNames suits kazoo and go-zookeeper's Lock. It implies [WithPersistentParents].
	KazooNames Naming = "kazoo"
)

// WithNaming chooses the style of node names.
func WithNaming(style Naming) Option {
	return func(o *options) { o.Naming = string(style) }
}

// WithPersistentParents creates a lock's path as a plain node that stays for good. By
// default it is a container, which is deleted when it is empty and idle.
func WithPersistentParents() Option {
	return func(o *options) { o.Persistent = true }
}
