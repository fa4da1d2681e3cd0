package history

import (
	"time"

	"golang.org/x/sys/unix"
)

// Instant is a reading of the machine's monotonic clock, which all processes share.
type Instant = time.Duration

// Now reads the clock.
func Now() Instant {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &now); err != nil {
		panic(err)
	}
	return Instant(now.Nano())
}

// At converts t. A pause between its two readings makes the result early, never late.
func At(t time.Time) Instant { return Now() + time.Until(t) }
