package load

import "context"

// Client is one session with a lock service.
type Client interface {
	// Open returns the lock on a path, for use by one worker.
	Open(path string) Lock
	Close() error
}

// Lock runs one cycle: it acquires, calls work, and releases. A lock with no shared mode ignores shared.
type Lock func(ctx context.Context, shared bool, work func(Hold)) error

// Hold is what a holder can tell about its lock without asking a server. It is nil if there is nothing.
type Hold interface {
	// Err is nil while the holder believes that it holds.
	Err() error
}

// Optimistic marks a Client whose locks exclude nobody: they detect a conflict
// when they commit, and then call work again.
type Optimistic interface {
	Client
	Optimistic()
}
