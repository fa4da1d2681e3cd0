package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/bench/internal/contest"
	"github.com/zkrecipes/zkrecipes/bench/internal/faults"
	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/bench/internal/report"
	"github.com/zkrecipes/zkrecipes/bench/internal/zoo"
)

var resign = load.Shape{Name: "resign", Recipe: load.Election, Sessions: 2, Workers: 1}

func runElection(ctx context.Context, set settings) error {
	return inArena(ctx, func(a arena) error {
		field, err := pick(set.contestants, []contest.Contestant{zoo.Ours(a.Ensemble), a.curator()}, contestantName)
		if err != nil {
			return err
		}
		return runParts(ctx, set,
			part{"resign", func(ctx context.Context, set settings) (*report.Table, error) { return a.resignations(ctx, set, field) }},
			part{"kill", func(ctx context.Context, set settings) (*report.Table, error) { return a.kills(ctx, set, field) }},
		)
	})
}

func (a arena) resignations(ctx context.Context, set settings, field []contest.Contestant) (*report.Table, error) {
	// Trials mostly wait, so they would warm nothing up by themselves.
	ref := set.referee()
	if err := ref.Warm(ctx, set.warmUp, []load.Shape{keys, hot, resign}, field); err != nil {
		return nil, err
	}
	result, err := ref.Match(ctx, resign, field)
	if err != nil {
		return nil, err
	}
	t := &report.Table{
		Title:   "From a resignation to the next term",
		Note:    fmt.Sprintf("Medians of %d alternating rounds of %v. Curator's recipe is LeaderLatch. %s", set.rounds, set.length, a.note),
		Columns: []string{"Contestant", "p50", "p99"},
	}
	for _, c := range field {
		m := result.Median(c.Name)
		t.Add(c.Name, report.Duration(m.P50), report.Duration(m.P99))
	}
	return t, nil
}

func (a arena) kills(ctx context.Context, set settings, field []contest.Contestant) (*report.Table, error) {
	t := &report.Table{
		Title: "From kill -9 to the next term",
		Note: fmt.Sprintf("%d leaders each, in processes of their own, killed at random moments. The session timeout is %v, "+
			"counted from the last heartbeat and rounded up to the servers' tick of %v.", set.rounds, load.Lease, zoo.Tick),
		Columns: []string{"Contestant", "Fastest", "Median", "Slowest"},
	}
	for _, c := range field {
		log.Printf("killing the leaders of %s", c.Name)
		times := make([]time.Duration, set.rounds)
		group, ctx := errgroup.WithContext(ctx)
		for i := range times { // side by side, since they only wait
			group.Go(func() (err error) {
				times[i], err = a.killLeader(ctx, c.Name, fmt.Sprintf("/kill-%s-%d", c.Name, i))
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		t.Add(c.Name, report.Duration(slices.Min(times)), report.Duration(load.Median(times)), report.Duration(slices.Max(times)))
	}
	return t, nil
}

func (a arena) killLeader(ctx context.Context, contestant, path string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	r := load.Round{Shape: resign, Root: path, Servers: []string{a.Connect()}}
	first, err := a.nominate(contestant)
	if err != nil {
		return 0, err
	}
	defer first.kill()
	if err := first.lead(ctx, r); err != nil {
		return 0, err
	}
	next, err := a.nominate(contestant)
	if err != nil {
		return 0, err
	}
	defer next.kill()
	elected := make(chan error, 1)
	go func() { elected <- next.lead(ctx, r) }()
	if err := await(ctx, func() (bool, error) { n, err := a.Children(path); return n == 2, err }); err != nil {
		return 0, err
	}

	select {
	case err := <-elected:
		return 0, errors.Join(err, errors.New("the successor's campaign ended while the leader lived"))
	case <-time.After(time.Second + rand.N(load.Lease/3)): // anywhere between two heartbeats
	}
	start := time.Now()
	first.kill()
	err = <-elected
	return time.Since(start), err
}

// candidate is a process of its own.
type candidate struct {
	lead func(context.Context, load.Round) error
	kill func()
}

func (a arena) nominate(contestant string) (candidate, error) {
	if contestant == zoo.Name {
		h, err := faults.StartHolder()
		return candidate{func(ctx context.Context, r load.Round) error { return h.Take(ctx, zoo.Name, r) }, h.Kill}, err
	}
	jvm, err := a.driver.Start()
	return candidate{jvm.Lead, jvm.Kill}, err
}
