// Package errs holds the errors that every layer shares. Package recipes
// publishes and documents them.
package errs

import (
	"context"
	"errors"
	"fmt"
)

// The outcomes that callers branch on.
var (
	ErrBusy            = errors.New("lock is busy")
	ErrLost            = errors.New("lock lost")
	ErrNotHeld         = errors.New("lock is no longer held")
	ErrUpgrade         = errors.New("a read lock cannot be upgraded to a write lock")
	ErrClosed          = errors.New("session is closed")
	ErrInvalidPath     = errors.New("invalid path")
	ErrInvalidArgument = errors.New("invalid argument")
	ErrPermission      = errors.New("not permitted")
	ErrUnavailable     = errors.New("ZooKeeper is unavailable")
	ErrLimit           = errors.New("limit exceeded")
	ErrOutcomeUnknown  = errors.New("the write may or may not have been applied")
)

// The ways to lose a lock. Each matches ErrLost.
var (
	ErrExpired = fmt.Errorf("%w: the ZooKeeper session has ended", ErrLost)
	ErrLapsed  = fmt.Errorf("%w: the lease could not be renewed", ErrLost)
	ErrDeleted = fmt.Errorf("%w: its node was deleted", ErrLost)
)

// NewDeletedError returns ErrDeleted for the znode at path.
func NewDeletedError(path string) error { return fmt.Errorf("%w: %q", ErrDeleted, path) }

// NewContainerError refuses to write, replace or delete the container at path. The server's reaper
// deletes by path, so it would also delete whatever had replaced the container.
func NewContainerError(path string) error {
	return fmt.Errorf("%w %q: it is a container for locks or members, which the server deletes when it is empty; "+
		"use another path, or create it as a persistent znode with recipes.WithPersistentParents", ErrInvalidPath, path)
}

// Outage reports whether err is a loss that a waiting call gets over by
// queueing again, as opposed to one that somebody asked for.
func Outage(err error) bool {
	return (errors.Is(err, ErrExpired) || errors.Is(err, ErrLapsed)) && !errors.As(err, new(inherited))
}

// Inherited marks the loss of a hold around a call, which trying again cannot mend.
func Inherited(loss error) error { return inherited{loss} }

type inherited struct{ error }

func (e inherited) Unwrap() error { return e.error }

// Refusal reports whether err is the servers' lasting answer to the session itself.
func Refusal(err error) bool {
	return errors.Is(err, ErrPermission) || errors.Is(err, errors.ErrUnsupported)
}

// OfContext returns nil while ctx lives, and then an error that matches both
// its Err and its cause.
func OfContext(ctx context.Context) error {
	err := ctx.Err()
	if err == nil {
		return nil
	}
	cause := context.Cause(ctx)
	if errors.Is(cause, err) {
		return cause
	}
	return fmt.Errorf("%w: %w", err, cause)
}
