package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/bench/internal/report"
	"github.com/zkrecipes/zkrecipes/bench/internal/zoo"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/recipes/shards"
	"github.com/zkrecipes/zkrecipes/session"
)

const (
	fleetSize = 32
	// aftermath lets the requests that follow a change count too: new holds watch their nodes a moment later.
	aftermath = 500 * time.Millisecond
)

func (a arena) rebalances(ctx context.Context, set settings) (*report.Table, error) {
	t := &report.Table{
		Title: "Shards",
		Note: fmt.Sprintf("%d instances, each with a session, in one process. The time is from the call of `Run`, or the end of its context, until "+
			"every shard is worked and counts are within one. Requests are all that the servers get until %v later, the leases' upkeep included. "+
			"Medians of %d, but for the start. %s", fleetSize, aftermath, set.rounds, a.note),
		Columns: []string{"Shards", "Event", "Settled in", "Slowest", "Shards started", "Requests"},
	}
	for _, n := range []int{set.scaled(1024), set.scaled(10_240)} {
		if err := set.profile.During(zoo.Name, func() error { return a.rebalance(ctx, t, n, set.rounds) }); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// cost is what one kind of event has taken, each time.
type cost struct {
	times            []time.Duration
	starts, requests []float64
}

func (a arena) rebalance(ctx context.Context, t *report.Table, n, rounds int) (err error) {
	r := load.Round{Shape: load.Shape{Sessions: fleetSize}, Root: fmt.Sprint("/shards-", n)}
	if err := a.Prepare(ctx, &r); err != nil {
		return err
	}
	f := &fleet{path: r.Root, n: n, working: make([]int, n)}
	f.ctx, f.fail = context.WithCancelCause(ctx)
	defer func() { err = errors.Join(err, f.close(), a.Sweep(ctx, r)) }()
	for i, server := range r.Servers {
		id := strconv.Itoa(i)
		s, err := session.Open(ctx, server, session.WithID(id))
		if err != nil {
			return err
		}
		f.idle = append(f.idle, &member{id: id, session: s})
	}

	type event struct {
		name  string
		cause func()
	}
	script := []event{{"All start at once", func() {
		for range fleetSize {
			f.join()
		}
	}}}
	for range rounds {
		script = append(script, event{"One leaves", func() { f.leave(len(f.members) - 1) }}, event{"One joins", f.join},
			event{"The leader leaves", f.deposeLeader}, event{"One joins", f.join})
	}
	costs := map[string]*cost{}
	var names []string
	for _, e := range script {
		if costs[e.name] == nil {
			costs[e.name], names = new(cost), append(names, e.name)
		}
		if err := a.measureEvent(f, e.cause, costs[e.name]); err != nil {
			return fmt.Errorf("%d shards, %s: %w", n, e.name, err)
		}
	}
	for _, name := range names {
		c := costs[name]
		t.Add(report.Count(n), name, report.Duration(load.Median(c.times)), report.Duration(slices.Max(c.times)),
			report.Count(load.Median(c.starts)), report.Count(load.Median(c.requests)))
	}
	return nil
}

func (a arena) measureEvent(f *fleet, cause func(), c *cost) error {
	before, err := a.Requests(f.ctx)
	if err != nil {
		return err
	}
	start := time.Now()
	cause()
	if err := await(f.ctx, func() (bool, error) { return f.isSettled(), nil }); err != nil {
		return err
	}
	time.Sleep(aftermath)
	after, err := a.Requests(f.ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	c.times, c.requests = append(c.times, f.lastStart.Sub(start)), append(c.requests, float64(after-before))
	c.starts, f.starts = append(c.starts, float64(f.starts)), 0
	return err
}

// fleet is the instances on one path, and what their functions have seen.
type fleet struct {
	path          string
	n             int
	ctx           context.Context
	fail          context.CancelCauseFunc
	idle, members []*member
	running       sync.WaitGroup

	mu        sync.Mutex
	working   []int // how many functions, by shard
	starts    int
	lastStart time.Time
}

type member struct {
	id      string
	session *session.Session
	stop    func()
	shards  int // guarded by fleet.mu
}

func (f *fleet) join() {
	ctx, stop := context.WithCancel(f.ctx)
	m := f.idle[0]
	m.stop = stop
	f.idle, f.members = f.idle[1:], append(f.members, m)
	f.running.Go(func() {
		err := shards.New(m.session, f.path, f.n).Run(ctx, func(ctx context.Context, shard int, _ *recipes.Hold) error {
			f.count(m, shard, +1)
			<-ctx.Done()
			f.count(m, shard, -1)
			return nil
		})
		if ctx.Err() == nil {
			f.fail(err)
		}
	})
}

func (f *fleet) leave(i int) {
	f.members[i].stop()
	f.idle = append(f.idle, f.members[i])
	f.members = slices.Delete(f.members, i, i+1)
}

// deposeLeader makes the leader leave. Finding it is part of the time.
func (f *fleet) deposeLeader() {
	info, err := leader.New(f.members[0].session, f.path+"/leader").Leader(f.ctx)
	if err != nil {
		f.fail(err)
		return
	}
	f.leave(slices.IndexFunc(f.members, func(m *member) bool { return m.id == info.ID }))
}

func (f *fleet) count(m *member, shard, change int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	m.shards += change
	f.working[shard] += change
	if f.working[shard] > 1 {
		f.fail(fmt.Errorf("shard %d: %w", shard, load.ErrOverlap))
	}
	if change > 0 {
		f.starts, f.lastStart = f.starts+1, time.Now()
	}
}

func (f *fleet) isSettled() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	total, least, most := 0, f.n, 0
	for _, m := range f.members {
		total, least, most = total+m.shards, min(least, m.shards), max(most, m.shards)
	}
	return total == f.n && most-least <= 1
}

// close returns what went wrong meanwhile, if anything did.
func (f *fleet) close() error {
	err := context.Cause(f.ctx)
	f.fail(nil)
	f.running.Wait()
	for _, m := range slices.Concat(f.members, f.idle) {
		m.session.Close()
	}
	return err
}
