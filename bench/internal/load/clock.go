package load

import (
	"sync"
	"sync/atomic"
	"time"
)

// clock times a round in whole laps, where a lap is as many cycles as there
// are workers. Workers tend to finish in waves, and a fixed window would cut
// one. The first lap, in which queues and paths are built, is never timed.
type clock struct {
	round  Round
	origin time.Time
	cycles atomic.Int64
	over   atomic.Bool

	mu          sync.Mutex
	start, stop mark
}

// mark is the end of a lap.
type mark struct {
	cycle int64
	at    time.Duration
}

func (c *clock) now() time.Duration { return time.Since(c.origin) }

// count notes the end of a cycle, and returns its number.
func (c *clock) count() int64 {
	n := c.cycles.Add(1)
	if n%int64(c.round.Crowd()) == 0 {
		c.lap(mark{n, c.now()})
	}
	return n
}

func (c *clock) lap(m mark) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.start.cycle == 0:
		if m.at >= c.round.Lead {
			c.start = m
		}
	case !c.over.Load() && m.cycle > c.start.cycle && m.at >= c.start.at+c.round.Length:
		c.stop = m
		c.over.Store(true)
	}
}

// timed reports, after the round, whether a cycle was on the clock.
func (c *clock) timed(cycle int64) bool { return c.start.cycle < cycle && cycle <= c.stop.cycle }
