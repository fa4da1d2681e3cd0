//go:build !linux && !darwin

package clock

import "time"

// asleep adds nothing here. On Windows, Go's monotonic clock counts the sleep already.
func asleep() time.Duration { return 0 }
