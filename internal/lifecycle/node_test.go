package lifecycle

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

var errBroken = errors.New("broken")

// world plays a node's surroundings. It answers the steps at random moments, and keeps its own
// account of what they may be.
type world struct {
	*testing.T
	*rand.Rand
	node Node[int]

	owed    []func() // answers that are sure to come
	callers int
	waiting []int
	holds   []bool // whether each is shared
	turns   int

	writing, exists, asking, watched              bool
	failed, downgraded, evicted, closed, finished bool
	sure                                          bool // the rule has answered, or been trusted, in this very event
	place                                         int  // counts the names that the node has had
}

func TestAnyOrderOfEventsKeepsThePromises(t *testing.T) {
	reached := map[Phase]bool{}
	for seed := range uint64(5000) {
		w := &world{T: t, Rand: rand.New(rand.NewPCG(seed, 0))}
		w.node.Together = w.IntN(3) == 0
		w.node.MayDowngrade = !w.node.Together && w.IntN(2) == 0
		w.node.Keeps = w.IntN(3) == 0
		w.join()
		w.owe(func() {
			if !w.closed {
				w.do(w.node.Start())
			}
		})
		for range w.IntN(60) {
			w.move()
			reached[w.node.Phase()] = true
		}
		// Once holders release and all answers have come, nobody may be left waiting.
		for len(w.owed)+len(w.holds) > 0 {
			w.answer()
			w.release()
		}
		require.Empty(t, w.waiting, "seed %d", seed)
		require.True(t, w.finished && !w.exists && w.node.Phase() == Gone, "seed %d", seed)
	}
	require.Len(t, reached, int(Gone)+1)
}

func (w *world) move() {
	switch w.IntN(12) {
	case 0, 1:
		w.join()
	case 2:
		if len(w.waiting) > 0 {
			i := w.IntN(len(w.waiting))
			caller := w.waiting[i]
			w.waiting = slices.Delete(w.waiting, i, i+1)
			w.do(w.node.Quit(caller))
		}
	case 3, 4:
		if len(w.holds) > 0 {
			shared := !slices.Contains(w.holds, false) || w.IntN(3) > 0
			w.holds = append(w.holds, shared)
			w.node.Nest(shared)
		}
	case 5, 6:
		w.release()
	case 7:
		if w.watched && w.IntN(4) == 0 {
			w.do(w.node.Fail(errBroken))
		} else if w.watched {
			w.watched = false
			w.do(w.node.RenewWatch())
		}
	default:
		w.answer()
	}
}

func (w *world) join() {
	if !w.closed && !w.failed && !w.downgraded {
		w.callers++
		w.waiting = append(w.waiting, w.callers)
		w.do(w.node.Join(w.callers))
	}
}

func (w *world) release() {
	if len(w.holds) > 0 {
		i := w.IntN(len(w.holds))
		shared := w.holds[i]
		w.holds = slices.Delete(w.holds, i, i+1)
		w.do(w.node.Release(shared))
	}
}

func (w *world) owe(answer func()) { w.owed = append(w.owed, answer) }

func (w *world) answer() {
	if len(w.owed) > 0 {
		i := w.IntN(len(w.owed))
		answer := w.owed[i]
		w.owed = slices.Delete(w.owed, i, i+1)
		answer()
	}
}

func (w *world) luck() error {
	if w.IntN(10) == 0 {
		return errBroken
	}
	return nil
}

func (w *world) write(answer func(error)) {
	require.False(w, w.writing, "two writes in flight")
	w.writing = true
	w.owe(func() {
		w.writing, w.watched = false, false
		w.place++
		answer(w.luck())
	})
}

func (w *world) ask() {
	require.False(w, w.asking, "the rule is asked twice at once")
	w.asking = true
	w.owe(func() {
		w.asking = false
		if err := w.luck(); err != nil {
			w.do(w.node.Fail(err))
			return
		}
		w.sure = true
		w.do(w.node.Admitted())
	})
}

func (w *world) do(step Step[int]) {
	w.checkCallers(step)
	w.sure = false
	for action := Lose; action <= Check; action <<= 1 {
		if step.Do&action != 0 {
			require.False(w, w.finished, "action %d after the end", action)
			w.act(action)
		}
	}
	require.Equal(w, len(w.waiting)+len(w.holds) == 0, w.closed || w.node.Phase() == Kept, "it closes or is kept when its last caller has left")
}

func (w *world) checkCallers(step Step[int]) {
	if len(step.Refuse) > 0 {
		require.Equal(w, w.waiting, step.Refuse)
		require.ErrorIs(w, w.node.Failure(), errBroken)
		w.waiting = nil
	}
	if len(step.Grant) == 0 {
		return
	}
	require.True(w, w.sure && w.exists && !w.failed && !w.writing, "a grant that nothing vouches for")
	require.Equal(w, w.waiting[:len(step.Grant)], step.Grant, "callers are served in order")
	require.Equal(w, w.turns, step.Turn)
	if !w.node.Together {
		require.Len(w, step.Grant, 1)
		require.Empty(w, w.holds, "two holders")
		w.turns++
	}
	w.waiting = w.waiting[len(step.Grant):]
	w.holds = append(w.holds, slices.Repeat([]bool{w.node.Together}, len(step.Grant))...)
}

func (w *world) act(action Action) {
	switch place := w.place; action {
	case Lose:
		w.failed = true
	case Close:
		require.False(w, w.closed, "closed twice")
		w.closed = true
	case Create:
		w.exists = true // for all that we know
		w.write(func(err error) {
			w.do(w.node.Created(err))
			if w.node.Phase() == Waiting {
				w.ask()
			}
		})
	case Ask:
		w.ask()
	case WatchLater:
		w.owe(func() { w.do(w.node.WatchDue()) })
	case Watch:
		w.owe(func() {
			if place == w.place {
				w.watched = true
				w.do(w.node.Watched())
			}
		})
	case Downgrade:
		require.True(w, len(w.waiting) == 0 && !slices.Contains(w.holds, false) && !w.downgraded, "a downgrade under a writer")
		w.downgraded = true
		w.write(func(err error) { w.do(w.node.Downgraded(err)) })
	case Keep:
		require.True(w, w.exists && !w.failed && !w.downgraded && !w.evicted, "kept without a right to")
		w.owe(func() {
			w.evicted = true
			w.do(w.node.Evict())
		})
	case Delete:
		require.True(w, w.closed && w.exists, "a delete under a caller, or a second one")
		w.write(func(error) {
			w.exists = false
			w.do(w.node.Deleted())
		})
	case Finish:
		w.finished = true
	case Check:
		trusted := w.IntN(4) > 0
		w.sure = trusted && w.watched
		w.do(w.node.Checked(trusted))
	}
}
