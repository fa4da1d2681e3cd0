package load

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// leadHold is the least hold in the first half of the lead-in. An overlap of
// two empty holds lasts nanoseconds, so these give the check time to see one.
const leadHold = 100 * time.Microsecond

// Loop has the round's workers lock and unlock through clients, one for each
// session, until the time is up. Loop.java does the same for Curator.
func Loop(ctx context.Context, r Round, clients []Client) (Tally, error) {
	workers := make([]*worker, r.Crowd())
	inside, popularity := newExclusion(r.Shape), r.popularity()
	group, ctx := errgroup.WithContext(ctx)
	clock := &clock{round: r, origin: time.Now()}
	for id := range workers {
		w := &worker{Round: r, id: id, client: clients[id%r.Sessions], inside: inside, clock: clock, popularity: popularity}
		workers[id] = w
		group.Go(func() error { return w.run(ctx) })
	}
	if err := group.Wait(); err != nil {
		return Tally{}, err
	}

	t := Tally{Waits: make([][]time.Duration, r.Sessions), Elapsed: clock.stop.at - clock.start.at}
	for id, w := range workers {
		t.Cycles += len(w.done)
		for _, c := range w.done {
			if clock.timed(c.number) {
				t.Waits[id%r.Sessions] = append(t.Waits[id%r.Sessions], c.wait)
				t.Held += c.hold
			}
		}
	}
	return t, nil
}

type worker struct {
	Round
	id         int
	client     Client
	inside     *exclusion
	clock      *clock
	timer      timer
	popularity []float64

	// The cycle under way.
	key            int
	shared         bool
	granted, freed time.Duration
	overlap        bool
	err            error

	done []cycle
}

type cycle struct {
	number     int64
	wait, hold time.Duration
}

func (w *worker) run(ctx context.Context) (err error) {
	defer w.clock.over.Store(true) // a failure stops the others too
	// Callers rarely share one context, and would contend on it if they did.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w.timer, err = newTimer()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.timer.Close()) }()

	_, optimistic := w.client.(Optimistic)
	work := w.work
	var lock Lock
	for !w.clock.over.Load() {
		asked := w.clock.now()
		if key := w.nextKey(); lock == nil || key != w.key {
			w.key, lock = key, w.client.Open(w.Path(key))
		}
		w.shared = w.Shared > 0 && rand.Float64() < w.Shared
		if err := errors.Join(lock(ctx, w.shared, work), w.err); err != nil {
			return fmt.Errorf("%s: %w", w.Path(w.key), err)
		}
		if w.overlap && !optimistic {
			return fmt.Errorf("%s: %w", w.Path(w.key), ErrOverlap)
		}
		if len(w.done) == cap(w.done) {
			w.done = slices.Grow(w.done, len(w.done)) // append alone would copy five times over
		}
		w.done = append(w.done, cycle{w.clock.count(), w.granted - asked, w.freed - w.granted})
	}
	return nil
}

func (w *worker) nextKey() int {
	switch w.Keys {
	case Own:
		return w.id
	case Fresh:
		return len(w.done)*w.Crowd() + w.id
	case Skewed:
		key, _ := slices.BinarySearch(w.popularity, rand.Float64()*w.popularity[w.Paths-1])
		return key
	default:
		return rand.IntN(w.Paths)
	}
}

func (w *worker) work(Hold) {
	w.overlap = !w.inside.enter(w.key, w.shared)
	w.granted = w.clock.now()
	w.freed = w.granted
	hold := w.Hold
	if w.granted < w.Lead/2 {
		hold = max(hold, leadHold)
	}
	if hold > 0 {
		w.err = w.timer.sleep(hold)
		w.freed = w.clock.now()
	}
	w.inside.leave(w.key, w.shared)
}
