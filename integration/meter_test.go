package integration

import (
	"sync"
	"time"
)

// meter is a metrics.Recorder that keeps what it is told.
type meter struct {
	mu       sync.Mutex
	readings readings
	trap     func(writes int) (sprung bool)
}

type readings struct {
	acquired, refused, held, lost []string // recipes
	waits, holds                  []time.Duration
	reconnects                    []bool
	batches                       []int
	lease                         time.Time
}

func (m *meter) read() readings {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.readings
}

func (m *meter) note(change func(*readings)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.readings)
}

// beforeWrite runs fault just before the next request that carries the writes of at
// least this many callers: the only moment at which a test can aim at that request.
func (m *meter) beforeWrite(callers int, fault func()) {
	m.setTrap(func(writes int) bool {
		if writes >= callers {
			fault()
		}
		return writes >= callers
	})
}

// setTrap calls trap before each write request, until it has sprung.
func (m *meter) setTrap(trap func(writes int) (sprung bool)) {
	m.note(func(*readings) { m.trap = trap })
}

func (m *meter) Batched(writes int) {
	m.note(func(r *readings) {
		r.batches = append(r.batches, writes)
		if m.trap != nil && m.trap(writes) {
			m.trap = nil
		}
	})
}

func (m *meter) Waited(recipe string, d time.Duration, acquired bool) {
	m.note(func(r *readings) {
		r.waits = append(r.waits, d)
		if acquired {
			r.acquired = append(r.acquired, recipe)
		} else {
			r.refused = append(r.refused, recipe)
		}
	})
}

func (m *meter) Held(recipe string, d time.Duration) {
	m.note(func(r *readings) { r.held, r.holds = append(r.held, recipe), append(r.holds, d) })
}

func (m *meter) Lost(recipe string) { m.note(func(r *readings) { r.lost = append(r.lost, recipe) }) }

func (m *meter) Reconnected(newSession bool) {
	m.note(func(r *readings) { r.reconnects = append(r.reconnects, newSession) })
}

func (m *meter) LeaseRenewed(until time.Time) { m.note(func(r *readings) { r.lease = until }) }
