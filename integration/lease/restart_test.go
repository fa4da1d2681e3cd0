package lease

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/metrics"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/session"
)

type reconnects struct {
	metrics.Nop
	count atomic.Int32
}

func (r *reconnects) Reconnected(bool) { r.count.Add(1) }

// line is a holder and those who wait behind it, in order.
type line struct {
	path    string
	nodes   []string
	hold    *recipes.Hold
	waiters []*testkit.Pending[*recipes.Hold]
}

func TestRollingRestartCostsNothing(t *testing.T) {
	const clients, timeout = 4, 10 * time.Second
	sessions, seen := make([]*session.Session, clients), make([]reconnects, clients)
	for i := range sessions {
		sessions[i] = testkit.Open(t, ensemble.ConnectString(), session.WithTimeout(timeout), session.WithMetrics(&seen[i]))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 4*testkit.Patience) // three servers have to start
	defer cancel()
	// Each client holds one lock and waits for all the others.
	witness := testkit.NewWitness(t, ensemble.ConnectString())
	lines := make([]line, clients)
	for i := range lines {
		l := &lines[i]
		l.path = testkit.Path(t)
		l.hold = testkit.Go(ctx, mutex.New(sessions[i], l.path).Lock).Succeeds(t)
		for place := 1; place < clients; place++ {
			l.waiters = append(l.waiters, testkit.Go(ctx, mutex.New(sessions[(i+place)%clients], l.path).Lock))
			l.nodes = witness.AwaitNodes(l.path, place+1)
		}
	}
	witness.Close()

	// Whoever leads at the start does so until its turn, so there is an election too.
	for _, server := range ensemble.Servers() {
		require.NoError(t, server.Restart())
	}

	restarted := time.Now()
	witness = testkit.NewWitness(t, ensemble.ConnectString())
	for i, l := range lines {
		require.Eventually(t, func() bool { return l.hold.Err() != nil || l.hold.ValidUntil().After(restarted.Add(timeout/2)) },
			testkit.Patience, 10*time.Millisecond)
		require.NoError(t, l.hold.Err())
		require.Eventually(t, func() bool { return seen[i].count.Load() > 0 }, testkit.Patience, 10*time.Millisecond, "never reconnected")
		require.ElementsMatch(t, l.nodes, witness.Nodes(l.path))
	}
	for _, l := range lines {
		h := l.hold
		for _, next := range l.waiters {
			require.NoError(t, h.Unlock())
			h = next.Succeeds(t)
		}
		require.NoError(t, h.Unlock())
	}
}
