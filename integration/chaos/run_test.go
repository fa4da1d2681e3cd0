//go:build linux

package chaos

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/integration/chaos/internal/history"
	"github.com/zkrecipes/zkrecipes/integration/chaos/internal/worker"
	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes/barrier"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

const seats = 4

// A run is a set of clients that live from round to round, unless they are killed.
type run struct {
	t        *testing.T
	ensemble *zktest.Ensemble
	binary   string
	seed     uint64
	seats    []*seat
	barrier  *barrier.Barrier
	log      *history.Log
	faults   map[string]int
	diary    []string // of the latest round
	spawned  atomic.Int32
	batches  atomic.Int64
}

// A seat is a link, and the client that is behind it now.
type seat struct {
	run     *run
	link    *zktest.Link
	client  *client
	expired int // the client's last session to be expired by force
}

func (s *seat) fill() error {
	c, err := s.run.spawn(s.link)
	if err == nil {
		s.client, s.expired = c, -1
	}
	return err
}

func startRun(t *testing.T, ensemble *zktest.Ensemble, binary string) *run {
	t.Helper()
	r := &run{
		t: t, ensemble: ensemble, binary: binary, seed: pickSeed(t),
		log: history.NewLog(worker.Timeout / 10), faults: map[string]int{},
	}
	// This session outlasts every fault, so no Remove of an old one can land late.
	r.barrier = barrier.New(testkit.Open(t, ensemble.ConnectString(), session.WithTimeout(testkit.Patience)), worker.BarrierPath)
	for range seats {
		s := &seat{run: r, link: ensemble.Link()}
		require.NoError(t, s.fill())
		t.Cleanup(func() { _ = s.client.kill() }) // it has quit, unless the test ended early
		r.seats = append(r.seats, s)
	}
	return r
}

// round works under the faults of p, requires progress once they are over, brings the
// clients to rest, and returns any violation in the history or difference between the servers' trees.
func (r *run) round(p plan) error {
	r.t.Helper()
	ctx, stop := context.WithCancel(r.t.Context())
	var keeper errgroup.Group
	keeper.Go(func() error { return r.keepBarrier(ctx) })
	defer stop()

	for _, s := range r.seats {
		require.NoError(r.t, s.client.begin(worker.Work))
	}
	names, diary, err := p.execute()
	for _, name := range names {
		r.faults[name]++
	}
	r.diary = diary
	if !errors.Is(err, errTreesDiffer) {
		require.NoError(r.t, err)
	}
	require.NoError(r.t, r.ensemble.AwaitQuorum(ctx))
	r.reach(worker.Prove)
	r.reach(worker.Rest)
	stop()
	require.NoError(r.t, keeper.Wait())
	return errors.Join(err, r.log.Check())
}

func (r *run) reach(phase worker.Phase) {
	r.t.Helper()
	for _, s := range r.seats {
		require.NoError(r.t, s.client.begin(phase))
	}
	for _, s := range r.seats {
		require.NoError(r.t, s.client.await(), "in phase %s", phase)
	}
}

// keepBarrier raises and lowers the barrier until ctx ends, and leaves it down.
func (r *run) keepBarrier(ctx context.Context) error {
	for id := int64(1); ctx.Err() == nil; id++ { // clients' ids are far higher
		if err := r.barrier.Set(r.t.Context()); err != nil {
			return err
		}
		raised := history.Now()
		time.Sleep(250 * time.Millisecond)
		r.log.Hold(history.Hold{ID: id, Job: "barrier", Path: worker.BarrierPath, Mode: history.Raised, Granted: raised, Until: history.Now()})
		if err := r.barrier.Remove(r.t.Context()); err != nil {
			return err
		}
		time.Sleep(50 * time.Millisecond)
	}
	return nil
}

// describe is what it takes to read a failure.
func (r *run) describe() string {
	lines := r.diary
	for i, s := range r.seats {
		lines = append(lines, fmt.Sprintf("track %d now has client %d", i, s.client.number))
	}
	return strings.Join(lines, "\n")
}
