//go:build linux

package chaos

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/chaos/internal/history"
	"github.com/zkrecipes/zkrecipes/integration/chaos/internal/worker"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// startEnsemble starts three servers that write a snapshot every 250 to 500 transactions.
func startEnsemble(t *testing.T) *zktest.Ensemble {
	options := []zktest.Option{
		zktest.WithServers(3), zktest.WithSnapshotControl(), zktest.WithConfig("snapCount", "500"),
		// 4 s: above T, and short enough for the longer faults to depose a leader.
		zktest.WithConfig("syncLimit", "20"),
		// An eager reaper races with the clients, and clears up soon after them.
		zktest.WithProperty("znode.container.checkIntervalMs", "200"),
	}
	for _, path := range worker.PersistentPaths {
		options = append(options, zktest.WithSequence(path, 0))
	}
	return zktest.Start(t, options...)
}

func TestChaos(t *testing.T) {
	ensemble := startEnsemble(t)
	binary, err := os.Executable()
	require.NoError(t, err)
	r := startRun(t, ensemble, binary)
	start, rounds := time.Now(), 0
	defer func() {
		if r.print(rounds, time.Since(start)); t.Failed() {
			t.Logf("the last round:\n%s", r.describe())
		}
	}()

	rng := rand.New(rand.NewPCG(r.seed, 0))
	for rounds == 0 || time.Since(start) < *duration && !t.Failed() {
		rounds++
		require.NoError(t, r.round(r.deal(rng)))
		requireNothingLeft(t, ensemble)
	}
	for _, s := range r.seats {
		require.NoError(t, s.client.quit())
	}

	tally := r.log.Tally()
	require.Positive(t, tally.Joined[history.Exclusive], "no writers shared a node")
	require.Positive(t, tally.Joined[history.Shared], "no readers shared a node")
	require.Positive(t, r.batches.Load(), "no writes were batched")
}

func (r *run) print(rounds int, elapsed time.Duration) {
	tally := r.log.Tally()
	r.t.Logf("%d rounds in %v, with %d processes and T = %v", rounds, elapsed.Round(time.Second), r.spawned.Load(), worker.Timeout)
	r.t.Log("faults:", counts(r.faults))
	r.t.Log("holds:", counts(tally.Holds))
	r.t.Log("steps at barriers:", counts(tally.Steps))
	r.t.Log("holds that joined another caller's node:", counts(tally.Joined))
	r.t.Log("batches of several writes:", r.batches.Load())
	r.t.Log("losses:", counts(tally.Losses))
	if n := tally.Losses[history.Overtaken]; n > 0 {
		r.t.Logf("smallest margin from being told to a rival's grant: %v (T/10 is %v), over the %d losses %s; "+
			"a client that is paused or expired by force cannot be told first",
			tally.Margin.Round(time.Millisecond), worker.Timeout/10, n, history.Overtaken)
	}
}

func counts[Kind ~string](byKind map[Kind]int) string {
	var total int
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		total += byKind[kind]
		parts = append(parts, fmt.Sprintf("%s %d", kind, byKind[kind]))
	}
	return fmt.Sprintf("%d (%s)", total, strings.Join(parts, ", "))
}
