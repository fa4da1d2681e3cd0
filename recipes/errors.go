package recipes

import "github.com/zkrecipes/zkrecipes/internal/errs"

// Errors to test for with errors.Is. A call whose context ends returns an error
// that matches the context's.
var (
	// ErrBusy means that a Try method found someone ahead, or that WithMaxWait ran out.
	ErrBusy = errs.ErrBusy
	// ErrLost means that the lease could not be renewed, the session expired, or
	// someone deleted the node.
	ErrLost = errs.ErrLost
	// ErrNotHeld means that the hold has been unlocked.
	ErrNotHeld = errs.ErrNotHeld
	// ErrUpgrade means that a reader asked to write, which could deadlock.
	ErrUpgrade = errs.ErrUpgrade
	// ErrClosed means that the session has been closed.
	ErrClosed = errs.ErrClosed
	// ErrInvalidPath means that a path cannot name a lock. Path makes any text valid.
	ErrInvalidPath = errs.ErrInvalidPath
	// ErrInvalidArgument means that a connect string, an option or a count is wrong.
	ErrInvalidArgument = errs.ErrInvalidArgument
	// ErrPermission means that TLS, authentication or an ACL refused the call.
	ErrPermission = errs.ErrPermission
	// ErrUnavailable means that no server answered in time.
	ErrUnavailable = errs.ErrUnavailable
	// ErrOutcomeUnknown means that a write was sent, and that it cannot be determined whether it was applied.
	ErrOutcomeUnknown = errs.ErrOutcomeUnknown
	// ErrLimit means that data, a queue or a session's nodes would grow past a limit.
	ErrLimit = errs.ErrLimit
)
