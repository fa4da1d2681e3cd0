//go:build linux

package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/integration/chaos/internal/history"
	"github.com/zkrecipes/zkrecipes/integration/chaos/internal/worker"
)

// A plan is the faults of one round. Its tracks run side by side, and each runs its
// own in order, so a client or the ensemble is under one fault at a time.
type plan [][]planned

type planned struct {
	name       string
	at, length time.Duration // at is from the start of the round
	inject     func(length time.Duration) error
}

// deal plans every kind of fault once, in waves.
func (r *run) deal(rng *rand.Rand) plan {
	const wave = 6 * time.Second
	upTo := func(limit time.Duration) time.Duration { return time.Duration(rng.Int64N(int64(limit))) }
	timed := func(name string, n int, inject func(time.Duration) error) planned {
		// Half are blips, and half last from about where the lease ends to past the session.
		length := upTo(worker.Timeout / 2)
		if rng.IntN(2) == 0 {
			length = worker.Timeout*2/3 + upTo(worker.Timeout)
		}
		return planned{name, time.Second + time.Duration(n)*wave + upTo(wave*2/3), length, inject}
	}
	p := make(plan, len(r.seats)+1)
	for i, card := range rng.Perm(len(clientFaults)) {
		fault, track := clientFaults[card], i%len(r.seats)
		p[track] = append(p[track], timed(fault.name, i/len(r.seats), func(length time.Duration) error {
			return fault.inject(r.seats[track], length)
		}))
	}
	for i, card := range rng.Perm(len(serverFaults)) {
		fault, track := serverFaults[card], len(r.seats)
		whom := fault.targets[rng.IntN(len(fault.targets))]
		p[track] = append(p[track], timed(fault.name+" "+whom.name, i, func(length time.Duration) error {
			return fault.inject(r, whom, length)
		}))
	}
	return p
}

// execute returns once every fault is undone, with their names and a diary of them.
func (p plan) execute() (names, diary []string, err error) {
	type entry struct{ name, line string }
	done := make([][]entry, len(p))
	start := time.Now()
	var tracks errgroup.Group
	for i, track := range p {
		tracks.Go(func() error {
			for _, f := range track {
				time.Sleep(time.Until(start.Add(f.at)))
				from := history.Now()
				if err := f.inject(f.length); err == nil {
					done[i] = append(done[i], entry{f.name, fmt.Sprintf("track %d: %s from %v to %v", i, f.name, from, history.Now())})
				} else if !errors.Is(err, errMissed) {
					return fmt.Errorf("%s: %w", f.name, err)
				}
			}
			return nil
		})
	}
	err = tracks.Wait()
	for _, entries := range done {
		for _, e := range entries {
			names, diary = append(names, e.name), append(diary, e.line)
		}
	}
	return names, diary, err
}
