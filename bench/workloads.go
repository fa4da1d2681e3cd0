package main

import (
	"context"
	"time"

	"github.com/zkrecipes/zkrecipes/bench/internal/load"
)

var (
	hot    = load.Shape{Name: "hot", Recipe: load.Mutex, Sessions: 4, Workers: 16, Keys: load.Random, Paths: 1}
	reads  = load.Shape{Name: "reads", Recipe: load.ReadWrite, Sessions: 4, Workers: 16, Keys: load.Random, Paths: 1, Shared: 0.95}
	fresh  = load.Shape{Name: "fresh", Recipe: load.Mutex, Sessions: 4, Workers: 32, Keys: load.Fresh}
	keys   = load.Shape{Name: "keys", Recipe: load.Mutex, Sessions: 4, Workers: 32, Keys: load.Own}
	spread = load.Shape{Name: "spread", Recipe: load.Mutex, Sessions: 4, Workers: 32, Keys: load.Random, Paths: 2000}
	kept   = vary("kept", spread, existing)
	solo   = vary("solo", hot, crowd(1, 1))
	few    = vary("few", hot, crowd(4, 1))
	pool   = vary("pool", hot, sized(load.Semaphore, 16), holding(time.Millisecond))
	four   = vary("four", solo, sized(load.MultiLock, 4))

	soloKeep  = vary("solo-keep", solo, keeping)
	readsKeep = vary("reads-keep", reads, crowd(4, 1), allShared, keeping)

	// mutexWarmUp reaches every path that the mutex workloads take through clients and servers.
	mutexWarmUp = []load.Shape{keys, reads, fresh, hot, few}
)

func runWorkloads(ctx context.Context, set settings) error {
	return inArena(ctx, func(a arena) error {
		standings, err := tournament{"Workloads", a.note + " zk.Lock's reads are exclusive.", append(mutexWarmUp, pool), []event{
			{vary("hot1ms", hot, holding(time.Millisecond)), 1.7, 0},
			{vary("skewed", spread, skewed, among(100_000), holding(time.Millisecond)), 2, 3},
			{pool, 5, 20},
			{vary("far-few", few, distant), 1.55, 2},
			{vary("far-deep", hot, crowd(32, 1), distant, holding(time.Millisecond)), 1.4, 2},
			{vary("far-kept", kept, crowd(1, 1), distant), 1.3, 1.5},
			{few, 1, 1.3},
			{vary("deep", hot, crowd(64, 1)), 1, 1.3},
			{solo, 1, 1.18},
			{four, 3, 4.4},
			{vary("warm", spread, among(100)), 2.1, 4},
			{kept, 2.7, 4},
			{vary("spread", spread, prepared), 2.7, 6},
			{keys, 3.3, 8},
			{fresh, 6, 15},
			{hot, 100, 300},
			{reads, 30, 100},
			{soloKeep, 50, 0},
			{readsKeep, 200, 0},
		}}.play(ctx, set, a, a.everyone())
		if err != nil || set.chart == "" {
			return err
		}
		return standings.Chart(set.chart)
	})
}
