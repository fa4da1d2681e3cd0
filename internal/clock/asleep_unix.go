//go:build linux || darwin

package clock

import (
	"time"

	"golang.org/x/sys/unix"
)

// asleep is how long the machine has been suspended since it started.
func asleep() time.Duration {
	// In this order a pause between the two calls cannot pass for sleep. Neither can fail.
	var total, awake unix.Timespec
	_ = unix.ClockGettime(withSleep, &total)
	_ = unix.ClockGettime(withoutSleep, &awake)
	return time.Duration(total.Nano() - awake.Nano())
}
