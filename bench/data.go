package main

import (
	"context"
	"fmt"

	"github.com/zkrecipes/zkrecipes/bench/internal/contest"
	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/bench/internal/report"
	"github.com/zkrecipes/zkrecipes/bench/internal/zoo"
)

var counting = load.Shape{Name: "update", Recipe: zoo.Counter, Sessions: 4, Workers: 16, Keys: load.Random, Paths: 1, Shared: 1}

func runData(ctx context.Context, set settings) error {
	return inArena(ctx, func(a arena) error {
		return runParts(ctx, set, part{"update", a.updates}, part{"lone", a.loneCalls}, part{"shards", a.rebalances})
	})
}

// curatorCounter is DistributedAtomicLong in one of the settings of Counters.java.
func (a arena) curatorCounter(name string, setting load.Recipe) contest.Contestant {
	c := a.curator()
	c.Name, c.Join = name, func(ctx context.Context, r load.Round) (contest.Team, error) {
		r.Recipe = setting
		return a.jvm.Join(ctx, r)
	}
	return a.Audited(c)
}

func (a arena) updates(ctx context.Context, set settings) (*report.Table, error) {
	field := []contest.Contestant{
		a.Audited(contest.Contestant{Name: zoo.Name, Ground: a.Ensemble, Join: contest.Dial(zoo.DialData).Join}),
		a.curatorCounter("Curator, retrying at once", "counter"),
		a.curatorCounter("Curator, backing off", "counter with backoff"),
		a.curatorCounter("Curator, promoted to a lock", "counter with lock"),
	}
	ref := set.referee()
	if err := ref.Warm(ctx, set.warmUp, []load.Shape{counting}, field); err != nil {
		return nil, err
	}
	result, err := ref.Match(ctx, counting, field)
	if err != nil {
		return nil, err
	}
	t := &report.Table{
		Title: "One counter",
		Note: fmt.Sprintf("`Update` and DistributedAtomicLong, from %d workers in %d sessions. The counter is checked after each round. "+
			"Medians of %d alternating rounds of %v. %s", counting.Crowd(), counting.Sessions, set.rounds, set.length, a.note),
		Columns: []string{"Contestant", "Increments/s", "p50", "p99", "Requests each", "zkrecipes over it"},
	}
	for _, c := range field {
		m := result.Median(c.Name)
		t.Add(c.Name, report.Count(m.Rate), report.Duration(m.P50), report.Duration(m.P99), report.Number(m.Requests), report.Ratio(result.Over(zoo.Name, c.Name)))
	}
	return t, nil
}
