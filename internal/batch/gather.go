package batch

import (
	"runtime"
	"sync"
	"time"
)

// A busy session's callers come back with their next write as soon as they are answered. Letting them
// run first makes the next batch one large one. It waits only for goroutines that are ready to run.

const (
	idleYields = 4
	// In an overloaded process each turn is long. These stop the yielding there.
	largeEnough      = 128
	longestGathering = time.Millisecond
)

// expectWaking returns a group that is done when the callers of a crowd have all woken. To wait
// for it runs those who are queued on another processor, which yielding would not.
func (b *Batcher) expectWaking(batch []*call) *sync.WaitGroup {
	b.mu.Lock()
	defer b.mu.Unlock()
	woken := new(sync.WaitGroup)
	if len(batch) > fewWrites && len(batch)+len(b.waiting) < largeEnough {
		woken.Add(len(batch))
		for _, c := range batch {
			c.woken = woken
		}
	}
	return woken
}

// gather yields until so many writes wait, or none has come for a few turns. A caller who has
// just been answered is several goroutines away from its next write.
func (b *Batcher) gather(expected int) {
	for idle, started := 0, time.Now(); idle < idleYields && time.Since(started) < longestGathering && len(b.waiting) < min(expected, largeEnough); idle++ {
		before := len(b.waiting)
		b.mu.Unlock()
		runtime.Gosched()
		b.mu.Lock()
		if len(b.waiting) > before {
			idle = -1
		}
	}
}
