package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/bench/internal/contest"
	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/bench/internal/report"
	"github.com/zkrecipes/zkrecipes/bench/internal/zoo"
)

// handOvers is how many are timed for each length of queue.
const handOvers = 200

func (g growth) handOvers(ctx context.Context, set settings) (*report.Table, error) {
	t := &report.Table{
		Title: "A hand-over, by the length of the queue",
		Note: fmt.Sprintf("Each waiter has a session of its own. Medians of the first %d hand-overs; a shorter queue is built again. "+
			"Sessions that wait elsewhere are queued on another lock, and only keep their leases.", handOvers),
		Columns: []string{"Sessions waiting", "Waiting elsewhere", zoo.Name, "zk.Lock"},
	}
	const few = 10
	many := max(few, set.scaled(1000))
	for row, crowds := range [][2]int{{few, 0}, {few, many - few}, {many, 0}} {
		n, others := crowds[0], crowds[1]
		cells := []string{report.Count(n), report.Count(others)}
		for i, dial := range []contest.Dial{zoo.Dial, zoo.DialZKLock} {
			gaps, err := g.timeHandOvers(ctx, dial, load.Round{Shape: vary("", hot, crowd(1+n+others, 1)), Root: fmt.Sprint("/hand-over-", row, "-", i)}, n)
			if err != nil {
				return nil, err
			}
			cells = append(cells, report.Duration(load.Median(gaps[:handOvers])))
		}
		t.Add(cells...)
	}
	return t, nil
}

// timeHandOvers queues n of the round's sessions on one lock again and again, while the rest wait for another.
func (g growth) timeHandOvers(ctx context.Context, dial contest.Dial, r load.Round, n int) (gaps []time.Duration, err error) {
	if err := g.Prepare(ctx, &r); err != nil {
		return nil, err
	}
	clients, err := dial.All(ctx, r)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, clients.Close(), g.Sweep(ctx, r)) }()
	holder, waiters, others := clients.Each[0], clients.Each[1:1+n], clients.Each[1+n:]
	_, err = g.drain(ctx, r.Path(0), holder, others, func() error {
		for len(gaps) < handOvers {
			more, err := g.drain(ctx, r.Path(1), holder, waiters, func() error { return nil })
			if err != nil {
				return err
			}
			gaps = append(gaps, more...)
		}
		return nil
	})
	return gaps, err
}

// drain queues waiters behind holder, calls meanwhile, and returns the times between the grants that follow.
func (g growth) drain(ctx context.Context, path string, holder load.Client, waiters []load.Client, meanwhile func() error) (gaps []time.Duration, _ error) {
	var all errgroup.Group
	var failure error
	grants := make(chan time.Time, 1+len(waiters))
	err := holder.Open(path)(ctx, false, func(load.Hold) {
		for _, c := range waiters {
			all.Go(func() error { return c.Open(path)(ctx, false, func(load.Hold) { grants <- time.Now() }) })
		}
		failure = await(ctx, func() (bool, error) { n, err := g.Children(path); return n == 1+len(waiters), err })
		time.Sleep(100*time.Millisecond + time.Duration(len(waiters))*3*time.Millisecond) // for their listings and watches
		failure = errors.Join(failure, meanwhile())
		grants <- time.Now()
	})
	if err := errors.Join(err, failure, all.Wait()); err != nil {
		return nil, err
	}
	close(grants)
	last := <-grants
	for next := range grants {
		gaps, last = append(gaps, next.Sub(last)), next
	}
	return gaps, nil
}
