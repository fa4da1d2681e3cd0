package clock

import "golang.org/x/sys/unix"

const withSleep, withoutSleep = unix.CLOCK_BOOTTIME, unix.CLOCK_MONOTONIC
