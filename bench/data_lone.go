package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zkrecipes/zkrecipes/bench/internal/contest"
	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/bench/internal/report"
	"github.com/zkrecipes/zkrecipes/bench/internal/zoo"
)

// stint is how many calls one client makes before the other's turn. The two differ by microseconds,
// and a machine's speed drifts by more than that between whole rounds.
const stint = 25

func (a arena) loneCalls(ctx context.Context, set settings) (*report.Table, error) {
	length := time.Duration(set.rounds) * set.length
	t := &report.Table{
		Title: "A lone Get and Set",
		Note: fmt.Sprintf("One goroutine, which changes between two sessions on one follower every %d calls, for %v. "+
			"Get reads an empty node, and Set writes %d bytes.", stint, length, len(zoo.Payload)),
		Columns: []string{"Call", "zkrecipes, calls/s", "go-zookeeper, calls/s", "Ratio", "zkrecipes, p50", "go-zookeeper, p50"},
	}
	for _, call := range []load.Recipe{zoo.Get, zoo.Set} {
		shape := load.Shape{Recipe: call, Sessions: 1, Workers: 2, Keys: load.Own, Existing: true} // a node for each
		tallies, err := a.takeTurns(ctx, load.Round{Shape: shape, Root: "/lone", Lead: set.warmUp / 6, Length: length}, zoo.DialData, zoo.DialBare)
		if err != nil {
			return nil, err
		}
		ours, bare := tallies[0].Score(0), tallies[1].Score(0)
		t.Add(string(call), report.Count(ours.Rate), report.Count(bare.Rate), report.Ratio(ours.Rate/bare.Rate), report.Duration(ours.P50), report.Duration(bare.P50))
	}
	return t, nil
}

// takeTurns returns a tally for each client.
func (a arena) takeTurns(ctx context.Context, r load.Round, dials ...contest.Dial) (tallies []load.Tally, err error) {
	if err := a.Prepare(ctx, &r); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, a.Sweep(ctx, r)) }()
	var calls []load.Lock
	for i, dial := range dials {
		client, err := dial(ctx, r, 0)
		if err != nil {
			return nil, err
		}
		defer client.Close()
		calls, tallies = append(calls, client.Open(r.Path(i))), append(tallies, load.Tally{Waits: make([][]time.Duration, 1)})
	}
	start := time.Now().Add(r.Lead)
	for i := 0; time.Since(start) < r.Length; i++ {
		turn, asked := i/stint%len(calls), time.Now()
		if err := calls[turn](ctx, true, func(load.Hold) {}); err != nil {
			return nil, err
		}
		if took, t := time.Since(asked), &tallies[turn]; asked.After(start) {
			t.Waits[0], t.Elapsed, t.Cycles = append(t.Waits[0], took), t.Elapsed+took, t.Cycles+1
		}
	}
	return tallies, nil
}
