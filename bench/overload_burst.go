package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/bench/internal/report"
	"github.com/zkrecipes/zkrecipes/bench/internal/zoo"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
)

// burstBox is the deadline of a burst's calls.
const burstBox = 4 * time.Second

func (o *overload) bursts(ctx context.Context, set settings, shapes []load.Shape) error {
	callers := set.scaled(10_000)
	t := &report.Table{
		Title: "A burst",
		Note: fmt.Sprintf("%s goroutines of one session call at once, with a deadline of %v. Meanwhile the session holds other locks, "+
			"whose nodes are deleted one by one, but for the last.", report.Count(callers), burstBox),
		Columns: []string{"Recipe", "Served", "Refused", "Took", "Slowest notice of a deletion", "The last hold"},
	}
	defer func() { fmt.Println(t) }()
	for _, shape := range shapes {
		shape.Sessions = 1
		if err := o.inRound(ctx, shape, func(r load.Round, clients []load.Client) error {
			cells, err := o.burst(ctx, r, clients[0], callers)
			t.Add(append([]string{shape.Name}, cells...)...)
			return err
		}); err != nil {
			return fmt.Errorf("%s: %w", shape.Name, err)
		}
	}
	return nil
}

func (o *overload) burst(ctx context.Context, r load.Round, client load.Client, callers int) (cells []string, _ error) {
	holds := make([]*recipes.Hold, 9)
	for i := range holds {
		var err error
		holds[i], err = mutex.New(zoo.SessionOf(client), fmt.Sprint(r.Root, "/bystander-", i)).Lock(ctx)
		if err != nil {
			return nil, err
		}
		defer holds[i].Unlock() //nolint:errcheck // most are lost on purpose
	}
	bounded, cancel := context.WithTimeout(ctx, burstBox)
	defer cancel()
	var calls errgroup.Group
	var served, refused atomic.Int64
	start := time.Now()
	for call := range callers {
		calls.Go(func() error {
			path := r.Path(0)
			if r.Keys == load.Fresh {
				path = r.Path(call)
			}
			err := client.Open(path)(bounded, rand.Float64() < r.Shared, func(load.Hold) { time.Sleep(r.Hold) })
			switch {
			case err == nil:
				served.Add(1)
			case errors.Is(err, recipes.ErrLimit):
				refused.Add(1)
			case bounded.Err() == nil:
				return err
			}
			return nil
		})
	}
	var slowest, took time.Duration
	var watching errgroup.Group
	watching.Go(func() error {
		for _, h := range holds[1:] {
			if err := o.Admin.Delete(h.Node(), -1); err != nil {
				return err
			}
			deleted := time.Now()
			<-h.Context().Done()
			slowest = max(slowest, time.Since(deleted))
			time.Sleep(burstBox / 20)
		}
		return nil
	})
	err := calls.Wait()
	took = time.Since(start)
	err = errors.Join(err, watching.Wait())
	last := "kept"
	if holds[0].Err() != nil {
		last = "**lost**"
	}
	return []string{report.Count(served.Load()), report.Count(refused.Load()), report.Duration(took), report.Duration(slowest), last}, err
}
