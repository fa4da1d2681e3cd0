package load

import (
	"errors"
	"sync/atomic"
)

// ErrOverlap reports holders that were inside together when the lock should have kept them apart.
var ErrOverlap = errors.New("exclusion violated: conflicting holders were inside together")

// writer is what one exclusive holder adds to a slot; a reader adds 1.
const writer = 1 << 32

// exclusion counts who is inside each lock.
type exclusion struct {
	slots   []atomic.Int64
	writers int64 // how many may be inside at once
}

func newExclusion(s Shape) *exclusion {
	e := &exclusion{slots: make([]atomic.Int64, s.Slots()), writers: 1}
	if s.Recipe == Semaphore {
		e.writers = int64(s.Size)
	}
	return e
}

// enter reports whether the newcomer is compatible with those already inside.
func (e *exclusion) enter(key int, shared bool) bool {
	inside := e.slots[key%len(e.slots)].Add(weight(shared))
	writers, readers := inside/writer, inside%writer
	return writers == 0 || readers == 0 && writers <= e.writers
}

func (e *exclusion) leave(key int, shared bool) {
	e.slots[key%len(e.slots)].Add(-weight(shared))
}

func weight(shared bool) int64 {
	if shared {
		return 1
	}
	return writer
}
