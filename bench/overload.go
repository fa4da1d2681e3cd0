package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/zkrecipes/zkrecipes/bench/internal/contest"
	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/bench/internal/report"
	"github.com/zkrecipes/zkrecipes/bench/internal/zoo"
)

// Under twice its peak, a recipe must keep this much of that, and be idle this soon after.
const keptFloor, idleCeiling = 0.8, 2 * time.Second

// leastCalls stretches a slow offer, whose rate would otherwise be mostly chance.
const leastCalls = 150

var (
	hot1ms     = vary("mutex", hot, holding(time.Millisecond))
	overloaded = []load.Shape{
		hot1ms,
		vary("strict", hot1ms, strict),
		vary("rwlock", reads, holding(time.Millisecond)),
		vary("semaphore", hot1ms, sized(load.Semaphore, 16)),
		vary("multilock", hot1ms, sized(load.MultiLock, 2)),
		vary("election", hot1ms, sized(load.Election, 0)),
		vary("job", hot1ms, sized(load.Job, 0)),
		vary("many-paths", fresh, holding(time.Millisecond)),
		vary("barrier", fresh, sized(load.Barrier, 0)),
		vary("double-barrier", fresh, sized(load.DoubleBarrier, 2)),
	}
)

type overload struct {
	*zoo.Ensemble
	rounds int
}

func runOverload(ctx context.Context, set settings) (err error) {
	e, err := zoo.Launch(ctx, zoo.NoCarryOver...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.Close()) }()
	if err := set.referee().Warm(ctx, set.warmUp/3, mutexWarmUp, []contest.Contestant{zoo.Ours(e)}); err != nil {
		return err
	}
	shapes, err := pick(set.workloads, overloaded, func(s load.Shape) string { return s.Name })
	if err != nil {
		return err
	}
	o := &overload{Ensemble: e}
	return set.profile.During(zoo.Name, func() error {
		return errors.Join(o.twiceThePeak(ctx, set, shapes), o.bursts(ctx, set, shapes))
	})
}

func (o *overload) twiceThePeak(ctx context.Context, set settings, shapes []load.Shape) error {
	t := &report.Table{
		Title: "Twice the peak",
		Note: fmt.Sprintf("Calls a second, arriving at random in four sessions, with a deadline of 500 ms and 25 round trips. "+
			"The peak is the most served to a closed loop, or as the rate doubles from there. Twice that is then offered for %v or more, after a lead-in of four deadlines.", set.length),
		Columns: []string{"Recipe", "Round trip", "Peak", "Offered", "Served", "Of the peak", "Idle after", "Verdict"},
	}
	defer func() { fmt.Println(t) }()
	for _, shape := range shapes {
		for _, shape.Delay = range []time.Duration{0, 5 * time.Millisecond, 20 * time.Millisecond} {
			peak, err := o.peak(ctx, shape, set.length/2)
			if err != nil {
				return fmt.Errorf("%s: %w", shape.Name, err)
			}
			service, idle, err := o.offer(ctx, shape, 2*peak, set.length)
			if err != nil {
				return fmt.Errorf("%s: %w", shape.Name, err)
			}
			verdict := "reached"
			if service.Served < keptFloor*peak || idle > idleCeiling {
				verdict = "**missed**"
			}
			t.Add(shape.Name, fmt.Sprint(shape.Delay.Milliseconds(), " ms"), report.Count(peak), report.Count(service.Offered),
				report.Count(service.Served), report.Count(100*service.Served/peak)+"%", report.Duration(idle), verdict)
		}
	}
	return nil
}

// peak is the most that is served to a closed loop of the shape's workers, or to an offer that starts at that rate and doubles.
func (o *overload) peak(ctx context.Context, shape load.Shape, length time.Duration) (float64, error) {
	peak, err := o.closedLoop(ctx, shape)
	for rate := peak; err == nil; rate *= 2 {
		var service load.Service
		service, _, err = o.offer(ctx, shape, rate, length)
		peak = max(peak, service.Served)
		if service.Served < 0.75*rate && service.Served < 0.9*service.Offered || service.Offered < rate/2 {
			break
		}
	}
	return peak, err
}

func (o *overload) closedLoop(ctx context.Context, shape load.Shape) (rate float64, _ error) {
	const length = time.Second
	err := o.inRound(ctx, shape, func(r load.Round, clients []load.Client) error {
		ctx, cancel := context.WithTimeout(ctx, length)
		defer cancel()
		var calls, served atomic.Int64
		err := each(r.Crowd(), func(worker int) error {
			for ctx.Err() == nil {
				key := 0
				if r.Keys == load.Fresh {
					key = int(calls.Add(1))
				}
				err := clients[worker%len(clients)].Open(r.Path(key))(ctx, rand.Float64() < r.Shared, func(load.Hold) { time.Sleep(r.Hold) })
				if err != nil && ctx.Err() == nil {
					return err
				} else if err == nil {
					served.Add(1)
				}
			}
			return nil
		})
		rate = max(2, float64(served.Load())/length.Seconds())
		return err
	})
	return rate, err
}

func (o *overload) offer(ctx context.Context, shape load.Shape, rate float64, length time.Duration) (service load.Service, idle time.Duration, _ error) {
	offer := load.Offer{Rate: rate, Deadline: 500*time.Millisecond + 25*shape.Delay}
	err := o.inRound(ctx, shape, func(r load.Round, clients []load.Client) (err error) {
		r.Lead, r.Length = 4*offer.Deadline, max(length, time.Duration(leastCalls/rate*float64(time.Second)))
		service, err = offer.Run(ctx, r, clients)
		if err != nil {
			return err
		}
		err = await(ctx, func() (bool, error) {
			stats, err := o.Stats()
			return stats.Ephemerals == 0, err
		})
		idle = time.Since(service.Ended)
		return err
	})
	log.Printf("%s at %v: offered %.0f, served %.0f, idle after %v", shape.Name, shape.Delay, service.Offered, service.Served, idle.Round(time.Millisecond))
	return service, idle, err
}

func (o *overload) inRound(ctx context.Context, shape load.Shape, play func(load.Round, []load.Client) error) error {
	o.rounds++
	r := load.Round{Shape: shape, Root: fmt.Sprint("/overload-", o.rounds)}
	if err := o.Prepare(ctx, &r); err != nil {
		return err
	}
	clients, err := contest.Dial(zoo.Dial).All(ctx, r)
	if err != nil {
		return err
	}
	return errors.Join(play(r, clients.Each), clients.Close(), o.Sweep(ctx, r))
}
