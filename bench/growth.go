package main

import (
	"context"
	"errors"
	"runtime"

	"github.com/zkrecipes/zkrecipes/bench/internal/contest"
	"github.com/zkrecipes/zkrecipes/bench/internal/report"
	"github.com/zkrecipes/zkrecipes/bench/internal/zoo"
)

func runGrowth(ctx context.Context, set settings) (err error) {
	// Snapshots and the reaper keep their defaults here: they are part of how things grow.
	e, err := zoo.Launch(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.Close()) }()
	if err := set.referee().Warm(ctx, set.warmUp/3, mutexWarmUp, []contest.Contestant{zoo.Ours(e)}); err != nil {
		return err
	}
	g := growth{e}
	return set.profile.During(zoo.Name, func() error {
		return runParts(ctx, set, part{"paths", g.paths}, part{"waiters", g.waiters}, part{"hand-over", g.handOvers}, part{"held", g.held})
	})
}

// growth measures zkrecipes at the usual size and at ten times it.
type growth struct{ *zoo.Ensemble }

// liveMemory returns the bytes that this process has in reachable objects and in stacks.
func liveMemory() int64 {
	runtime.GC()
	runtime.GC() // pools survive the first
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc + m.StackInuse)
}

func bytesEach(total int64, n int) string { return report.Bytes(total / int64(max(n, 1))) }
