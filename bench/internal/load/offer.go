package load

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// Offer is an open load: calls arrive at random, at a rate of their own, however the earlier ones fare.
type Offer struct {
	Rate     float64 // calls a second
	Deadline time.Duration
}

// Service is how an offer fared. Its rates are those of the round's timed part.
type Service struct {
	Offered, Served float64
	Ended           time.Time // the last arrival
}

// Run makes the offer for the round's Lead and Length, and returns when every call has.
func (o Offer) Run(ctx context.Context, r Round, clients []Client) (Service, error) {
	var calls errgroup.Group
	var served atomic.Int64
	inside, offered := newExclusion(r.Shape), 0
	start := time.Now()
	from, until := start.Add(r.Lead), start.Add(r.Lead+r.Length)
	for due, call := start, 0; time.Now().Before(until); call++ {
		key, shared := call, rand.Float64() < r.Shared
		if r.Keys == Random {
			key = rand.IntN(r.Paths)
		}
		if time.Now().After(from) {
			offered++
		}
		calls.Go(func() error {
			bounded, cancel := context.WithTimeout(ctx, o.Deadline)
			defer cancel()
			alone := true
			err := clients[call%len(clients)].Open(r.Path(key))(bounded, shared, func(Hold) {
				if r.Keys == Random {
					alone = inside.enter(key, shared)
					defer inside.leave(key, shared)
				}
				time.Sleep(r.Hold)
			})
			switch now := time.Now(); {
			case !alone:
				return ErrOverlap
			case errors.Is(err, context.DeadlineExceeded):
				return nil
			case err == nil && now.After(from) && now.Before(until):
				served.Add(1)
			}
			return err
		})
		due = due.Add(time.Duration(rand.ExpFloat64() / o.Rate * float64(time.Second)))
		time.Sleep(min(time.Until(due), time.Until(until)))
	}
	err := calls.Wait()
	return Service{float64(offered) / r.Length.Seconds(), float64(served.Load()) / r.Length.Seconds(), until}, err
}
