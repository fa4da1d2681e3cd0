package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/bench/internal/contest"
	"github.com/zkrecipes/zkrecipes/bench/internal/faults"
	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/bench/internal/report"
	"github.com/zkrecipes/zkrecipes/bench/internal/systems"
	"github.com/zkrecipes/zkrecipes/bench/internal/zoo"
)

var allSystems = []systems.System{zoo.System, systems.Postgres, systems.Redis, systems.RedLock, systems.Etcd}

// running is a started system, with those of its locks that the flags select.
type running struct {
	systems.Service
	locks []systems.Lock
}

func runSystems(ctx context.Context, set settings) (err error) {
	const faultsName = "faults"
	shapes, err := pick(set.workloads, []load.Shape{solo, hot, keys, fresh, soloKeep, readsKeep, {Name: faultsName}}, func(s load.Shape) string { return s.Name })
	if err != nil {
		return err
	}
	started, err := startSystems(ctx, set.contestants)
	defer func() {
		for _, s := range started {
			err = errors.Join(err, s.Close())
		}
	}()
	if err != nil {
		return err
	}

	speeds := slices.DeleteFunc(slices.Clone(shapes), func(s load.Shape) bool { return s.Name == faultsName })
	if len(speeds) > 0 {
		if err := compareSpeeds(ctx, set, started, speeds); err != nil {
			return err
		}
	}
	if len(speeds) < len(shapes) {
		return compareFaults(ctx, started)
	}
	return nil
}

// startSystems returns what it has started, after a failure too.
func startSystems(ctx context.Context, wanted globs) (started []running, err error) {
	var all []systems.Lock
	for _, system := range allSystems {
		all = append(all, system.Locks...)
	}
	if _, err := pick(wanted, all, func(l systems.Lock) string { return l.Name }); err != nil {
		return nil, err
	}
	for _, system := range allSystems {
		locks := slices.DeleteFunc(slices.Clone(system.Locks), func(l systems.Lock) bool { return !wanted.match(l.Name) })
		if len(locks) == 0 {
			continue
		}
		service, err := system.Start(ctx)
		if err != nil {
			return started, err
		}
		started = append(started, running{service, locks})
	}
	return started, nil
}

func compareSpeeds(ctx context.Context, set settings, started []running, shapes []load.Shape) error {
	var field []contest.Contestant
	for _, s := range started {
		for _, lock := range s.locks {
			field = append(field, contest.Contestant{Name: lock.Name, Ground: s.Service, Join: lock.Dial.Join})
		}
	}
	// Only ZooKeeper has a compiler to warm up, and it comes first.
	ref := set.referee()
	if err := ref.Warm(ctx, set.warmUp, []load.Shape{keys, fresh, hot}, field[:1]); err != nil {
		return err
	}
	standings := newStandings("Other systems", set, field, "Each server has its default durability: "+
		"ZooKeeper and etcd sync every write to disk on two of three servers, PostgreSQL on its only one, and Redis on none. "+
		"`pg-table`, `redis` and `redlock` retry after 50 to 250 ms, so on `hot` a few workers take most turns. "+
		"`pg-version` excludes nobody and counts commits.")
	defer func() { fmt.Printf("%s\n%s\n%s\n", standings.Summary(), standings.Ratios(), standings.Details()) }()
	for _, s := range shapes {
		result, err := ref.Match(ctx, s, field)
		if err != nil {
			return err
		}
		standings.Rows = append(standings.Rows, report.Row{Result: result})
	}
	return nil
}

func compareFaults(ctx context.Context, started []running) error {
	log.Print("crashing and pausing holders, then losing servers")
	outcomes := make([][]faults.Outcome, len(started))
	var group errgroup.Group
	for i, s := range started {
		group.Go(func() (err error) { outcomes[i], err = faults.Observe(ctx, s.Service, s.locks); return err })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	t := &report.Table{
		Title: "Faults",
		Note: fmt.Sprintf("What happened in one run. The holder is another process, and every lease or session timeout is %v. "+
			"A rival asks for the holder's lock. The lost server is the leader, where there is one.", load.Lease),
		Columns: []string{"Lock", "The holder crashes (SIGKILL)", "The holder pauses (SIGSTOP)", "A server is lost"},
	}
	for i, s := range started {
		for j, o := range outcomes[i] {
			t.Add(s.locks[j].Name, o.Crash, o.Pause, o.ServerLost)
		}
	}
	fmt.Println(t)
	return nil
}
