package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/bench/internal/contest"
	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/bench/internal/report"
	"github.com/zkrecipes/zkrecipes/bench/internal/zoo"
	"github.com/zkrecipes/zkrecipes/recipes"
)

// timeBox bounds queueing and serving. In strict order each costs a listing of the whole queue for each waiter.
const timeBox = 10 * time.Second

func (g growth) waiters(ctx context.Context, set settings) (*report.Table, error) {
	t := &report.Table{
		Title: "Waiters on one lock",
		Note: fmt.Sprintf("All waiters start at once, in four sessions, behind a holder who lets go when they have queued. "+
			"Queueing and serving are each cut off after %v. Memory includes each waiter's goroutine.", timeBox),
		Columns: []string{
			"Waiters", "Order", "Nodes in the queue", "Queued within", "Memory for each",
			"Served", "Refused", "Serving took", "Hand-overs/s", "Requests for each",
		},
	}
	for _, order := range []string{"default", "strict"} {
		for _, n := range []int{set.scaled(1000), set.scaled(10_000)} {
			r := load.Round{Shape: hot, Root: fmt.Sprint("/waiters-", order, n)}
			r.Strict = order == "strict"
			cells, err := g.queueUp(ctx, r, n)
			if err != nil {
				return nil, err
			}
			t.Add(append([]string{report.Count(n), order}, cells...)...)
		}
	}
	return t, nil
}

func (g growth) queueUp(ctx context.Context, r load.Round, n int) (cells []string, err error) {
	if err := g.Prepare(ctx, &r); err != nil {
		return nil, err
	}
	clients, err := contest.Dial(zoo.Dial).All(ctx, r)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, clients.Close(), g.Sweep(ctx, r)) }()

	path := r.Path(0)
	waiting, giveUp := context.WithCancel(ctx)
	defer giveUp()
	q := new(queue)
	var requests int64
	var queueErr error
	if err := clients.Each[0].Open(path)(ctx, false, func(load.Hold) {
		q.inside.Add(1)
		defer q.inside.Add(-1)
		before, start := liveMemory(), time.Now()
		for i := range n {
			q.join(waiting, clients.Each[i%r.Sessions].Open(path))
		}
		var nodes int
		nodes, requests, queueErr = g.awaitQueue()
		queued := report.Duration(time.Since(start))
		if time.Since(start) > timeBox {
			queued = "cut off at " + queued
		}
		cells = []string{report.Count(nodes), queued, bytesEach(liveMemory()-before, n)}
		q.opened = time.Now()
	}); err != nil || queueErr != nil {
		return nil, errors.Join(err, queueErr)
	}

	defer time.AfterFunc(timeBox, giveUp).Stop()
	err = q.Wait()
	took := time.Since(q.opened)
	after, uncounted := g.Requests(ctx)
	served := q.served.Load()
	return append(cells, report.Count(served), report.Count(q.refused.Load()), report.Duration(took),
		report.Number(float64(served)/took.Seconds()), report.Number(float64(after-requests)/float64(max(served, 1))),
	), errors.Join(err, uncounted)
}

// awaitQueue waits until every waiting node has its watch and the servers hear little more, or for timeBox.
func (g growth) awaitQueue() (nodes int, requests int64, err error) {
	const quiet = 30 // requests in one poll: ours, pings and lease probes
	for start := time.Now(); ; {
		time.Sleep(100 * time.Millisecond)
		stats, err := g.Stats() // unlike a read, it does not wait behind the listings
		nodes = stats.Ephemerals
		heard := int64(stats.Requests) - requests
		requests += heard
		if err != nil || nodes > 1 && stats.Watches >= nodes-1 && heard < quiet || time.Since(start) > timeBox {
			return nodes, requests, err
		}
	}
}

// queue is a crowd of waiters who each take one turn.
type queue struct {
	errgroup.Group
	opened                  time.Time
	inside, served, refused atomic.Int64
}

func (q *queue) join(ctx context.Context, lock load.Lock) {
	q.Go(func() error {
		overlap := false
		err := lock(ctx, false, func(load.Hold) {
			overlap = q.inside.Add(1) > 1
			q.served.Add(1)
			q.inside.Add(-1)
		})
		switch {
		case overlap:
			return load.ErrOverlap
		case errors.Is(err, recipes.ErrLimit):
			q.refused.Add(1)
			return nil
		case errors.Is(err, context.Canceled):
			return nil
		}
		return err
	})
}
