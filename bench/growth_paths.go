package main

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/zkrecipes/zkrecipes/bench/internal/contest"
	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/bench/internal/report"
	"github.com/zkrecipes/zkrecipes/bench/internal/zoo"
)

// paths locks and unlocks a million paths, once each, and samples what should stay flat.
func (g growth) paths(ctx context.Context, set settings) (_ *report.Table, err error) {
	const samples = 10
	step := set.scaled(1_000_000 / samples)
	t := &report.Table{
		Title:   "Distinct paths in turn",
		Note:    "The `fresh` workload, paused for each sample with its sessions open.",
		Columns: []string{"Paths so far", "Cycles/s", "Client memory", "Goroutines", "Server nodes", "Server watches"},
	}
	r := load.Round{Shape: fresh, Root: "/paths"}
	if err := g.Prepare(ctx, &r); err != nil {
		return nil, err
	}
	clients, err := contest.Dial(zoo.Dial).All(ctx, r)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, clients.Close(), g.Sweep(ctx, r)) }()

	for done, rate := 0, report.None; ; done += step {
		stats, err := g.Stats()
		if err != nil {
			return nil, err
		}
		t.Add(report.Count(done), rate, report.Bytes(liveMemory()), report.Count(runtime.NumGoroutine()),
			report.Count(stats.Znodes), report.Count(stats.Watches))
		if done == samples*step {
			return t, nil
		}
		start := time.Now()
		if err := each(step, func(i int) error {
			return clients.Each[i%r.Sessions].Open(r.Path(done+i))(ctx, false, func(load.Hold) {})
		}); err != nil {
			return nil, err
		}
		rate = report.Count(float64(step) / time.Since(start).Seconds())
	}
}
