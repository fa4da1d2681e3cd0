// Package fence holds the errors that a resource returns for a token that it refuses.
//
// No lock can stop a paused holder from writing late; only the resource can.
// It remembers the highest fencing token it has seen and refuses lower ones.
// Packages sqlfence and redisfence do that for SQL databases and for Redis.
package fence

import (
	"errors"
	"fmt"
)

// ErrStale matches every [StaleError] in [errors.Is].
var ErrStale = errors.New("fence: stale token")

// ErrInvalidToken means that no hold can have had the token.
var ErrInvalidToken = errors.New("fence: invalid token")

// CheckToken refuses a token below 1, such as an unset variable or a multilock's token for a
// path that is not its member. A fence that took those would let all their writers through.
func CheckToken(token int64) error {
	if token < 1 {
		return fmt.Errorf("%w %d: every hold's is 1 or more", ErrInvalidToken, token)
	}
	return nil
}

// StaleError reports that a later holder of the lock has reached the resource.
// Retrying with the same token cannot succeed: take the lock again.
type StaleError struct {
	// Resource names what the fence guards.
	Resource string
	// Token is the token that was refused.
	Token int64
	// Highest is the highest token that the resource has seen.
	Highest int64
}

// Error names the resource and both tokens.
func (e *StaleError) Error() string {
	return fmt.Sprintf("%v %d: %q has seen %d", ErrStale, e.Token, e.Resource, e.Highest)
}

// Unwrap returns [ErrStale].
func (e *StaleError) Unwrap() error { return ErrStale }
