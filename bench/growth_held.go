package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/bench/internal/report"
	"github.com/zkrecipes/zkrecipes/bench/internal/zoo"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

const raisedBuffer = 16 << 20

func (g growth) held(ctx context.Context, set settings) (_ *report.Table, err error) {
	t := &report.Table{
		Title: "Locks held by one session",
		Note: "Memory is measured once every hold watches its node. Then the connection is reset, and timed until the server has " +
			"all the watches again. Then another client deletes one node. Then the session is closed with its locks still held.",
		Columns: []string{
			"Asked for", "jute.maxbuffer", "Held", "Refused with `ErrLimit`", "Locking took", "Memory for each",
			"Reconnect", "Holds lost in it", "Deletion noticed in", "Nodes left after `Close`",
		},
	}
	usual, tenfold := set.scaled(10_000), set.scaled(100_000)
	for _, n := range []int{usual, tenfold} {
		cells, err := g.hoard(ctx, n)
		if err != nil {
			return nil, err
		}
		t.Add(append([]string{report.Count(n), "default"}, cells...)...)
	}

	raised, err := zoo.Launch(ctx, zktest.WithProperty("jute.maxbuffer", strconv.Itoa(raisedBuffer)))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, raised.Close()) }()
	cells, err := growth{raised}.hoard(ctx, tenfold, session.WithServerBuffer(raisedBuffer))
	t.Add(append([]string{report.Count(tenfold), fmt.Sprint(raisedBuffer>>20, " MiB")}, cells...)...)
	return t, err
}

// hoard has one session take n locks, and puts it through a reconnect, a deleted node and its own end.
func (g growth) hoard(ctx context.Context, n int, options ...session.Option) (_ []string, err error) {
	r := load.Round{Root: "/held"}
	followers, err := g.Followers()
	err = errors.Join(err, g.Prepare(ctx, &r))
	if err != nil {
		return nil, err
	}
	link := g.Link(followers[0])
	defer link.Close()
	s, err := session.Open(ctx, link.ConnectString(), options...)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.Close(), g.Sweep(ctx, r)) }()

	holds := make([]*recipes.Hold, n)
	before, start := liveMemory(), time.Now()
	holds, err = lockAll(ctx, s, r, holds)
	if err != nil {
		return nil, err
	}
	cells := []string{report.Count(len(holds)), report.Count(n - len(holds)), report.Duration(time.Since(start))}
	watched := func() (bool, error) {
		stats, err := followers[0].Stats()
		return stats.Watches >= len(holds), err
	}
	if err := await(ctx, watched); err != nil {
		return nil, fmt.Errorf("waiting for the watches: %w", err)
	}
	cells = append(cells, bytesEach(liveMemory()-before, len(holds)))

	start = time.Now()
	if err := errors.Join(reconnect(ctx, s, link), await(ctx, watched)); err != nil {
		return nil, fmt.Errorf("waiting for the watches to come back: %w", err)
	}
	cells = append(cells, report.Duration(time.Since(start)))
	live := slices.DeleteFunc(slices.Clone(holds), func(h *recipes.Hold) bool { return h.Err() != nil })
	cells = append(cells, report.Count(len(holds)-len(live)))

	noticed := report.None
	if len(live) > 0 {
		noticed, err = g.breakHold(live[len(live)/2])
		if err != nil {
			return nil, err
		}
	}
	if err := s.Close(); err != nil {
		return nil, err
	}
	var stats zktest.Stats
	settle, cancel := context.WithTimeout(ctx, 2*load.Lease)
	defer cancel()
	// If the nodes stay, the table says how many.
	_ = await(settle, func() (bool, error) { stats, err = g.Stats(); return stats.Ephemerals == 0, err })
	return append(cells, noticed, report.Count(stats.Ephemerals)), err
}

// lockAll fills holds with one lock each, and returns those that the session did not refuse.
func lockAll(ctx context.Context, s *session.Session, r load.Round, holds []*recipes.Hold) ([]*recipes.Hold, error) {
	err := each(len(holds), func(i int) (err error) {
		holds[i], err = mutex.New(s, r.Path(i)).Lock(ctx)
		if errors.Is(err, recipes.ErrLimit) {
			return nil
		}
		return err
	})
	return slices.DeleteFunc(holds, func(h *recipes.Hold) bool { return h == nil }), err
}

func reconnect(ctx context.Context, s *session.Session, link *zktest.Link) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	events := s.Events(ctx)
	<-events // the current state
	link.Reset()
	for event := range events {
		if event.State == session.Connected {
			return nil
		}
	}
	return context.Cause(ctx)
}

// breakHold deletes a hold's node, and returns how long the holder took to notice.
func (g growth) breakHold(h *recipes.Hold) (string, error) {
	start := time.Now()
	if err := g.Admin.Delete(h.Node(), -1); err != nil {
		return "", err
	}
	select {
	case <-h.Context().Done():
		return report.Duration(time.Since(start)), nil
	case <-time.After(load.Lease):
		return "**not in " + report.Duration(load.Lease) + "**", nil
	}
}
