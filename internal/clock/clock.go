// Package clock is the lease's clock. Go's monotonic clock stops while the machine is
// suspended, and the servers' do not, so this one adds the time spent asleep.
package clock

import (
	"context"
	"sync/atomic"
	"time"
)

// noise is more than two readings of the system's clocks differ by.
const noise = time.Millisecond

// Clock is the monotonic clock plus the machine's sleep. Its instants compare only with each other.
type Clock struct {
	start  time.Time
	asleep func() time.Duration
	before time.Duration // asleep, at the start
	drift  func(now time.Time) time.Duration
	last   atomic.Pointer[reading]
}

type reading struct{ drift, slept time.Duration }

// System returns the clock of this machine.
func System() *Clock {
	c := &Clock{start: time.Now(), asleep: asleep, before: asleep()}
	c.drift = func(now time.Time) time.Duration { return now.Round(0).Sub(c.start.Round(0)) - now.Sub(c.start) }
	c.last.Store(new(reading))
	return c
}

// Sleepy returns a clock for tests, on a machine that has slept for as long as slept says.
func Sleepy(slept func() time.Duration) *Clock {
	c := &Clock{asleep: slept, drift: func(time.Time) time.Duration { return slept() }}
	c.last.Store(new(reading))
	return c
}

// Now is the present instant.
func (c *Clock) Now() time.Time {
	now := time.Now()
	return now.Add(c.slept(now))
}

// Plain turns an instant of this clock into one that compares with time.Now.
func (c *Clock) Plain(instant time.Time) time.Time { return instant.Add(-c.slept(time.Now())) }

// slept asks the system, which takes a system call, only when the wall clock has moved
// against the monotonic one. It does that on waking, and when it is set.
func (c *Clock) slept(now time.Time) time.Duration {
	last, drift := c.last.Load(), c.drift(now)
	if (drift - last.drift).Abs() < noise {
		return last.slept
	}
	next := &reading{drift, last.slept}
	if slept := c.asleep() - c.before; slept > last.slept+noise {
		next.slept = slept
	}
	c.last.CompareAndSwap(last, next)
	return next.slept
}

// Sleep waits for d, and reports whether ctx has lasted that long.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
