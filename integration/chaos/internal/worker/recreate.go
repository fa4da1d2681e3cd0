package worker

import (
	"context"
	"fmt"
	"time"

	"github.com/zkrecipes/zkrecipes/recipes/rwlock"
)

// holdRecreatedPath locks a path that the reaper has just deleted, and holds it until the faults are over.
// So each snapshot overlaps such a recreation, and the znode is still there after a restart.
func (a *actor) holdRecreatedPath() bool {
	path := fmt.Sprint(Root, "/recreated/", a.ids.Add(1))
	readLock := func() *held { return a.take(context.Background(), rwlock.New(a.session, path).RLock, shared(path)) }
	a.use(readLock())
	time.Sleep(beat)
	h := readLock()
	if a.index > 0 { // hold a sequential znode instead of the path's first
		time.Sleep(50 * time.Millisecond) // too late to share that one
		first := h
		h = readLock()
		a.use(first)
	}
	a.shift.running.Go(func() {
		for h != nil && h.Err() == nil && !a.shift.proving.Load() {
			time.Sleep(100 * time.Millisecond)
		}
		a.release(h)
	})
	return h != nil
}
