//go:build linux

package chaos

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/chaos/internal/history"
	"github.com/zkrecipes/zkrecipes/integration/chaos/internal/worker"
	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// TestCheckerCatchesABrokenLibrary runs workers whose library has one wrong line.
func TestCheckerCatchesABrokenLibrary(t *testing.T) {
	for _, mutant := range []struct {
		name, file, right, wrong string
		outage                   time.Duration
	}{
		{"a lease of 3T", "lease/lease.go", "time.Duration(t - t/100)", "time.Duration(3 * t)", worker.Timeout * 3 / 2},
		{"readers that ignore writers", "order/queue.go", "(!c.Shared() || !other.Shared())", "!other.Shared()", 0},
	} {
		t.Run(mutant.name, func(t *testing.T) {
			r := startRun(t, zktest.Start(t), buildMutant(t, mutant.file, mutant.right, mutant.wrong))
			// Cut off all but one client, which is left to take over their locks.
			var p plan
			for _, s := range r.seats[1:] {
				p = append(p, []planned{{drop.name, 2 * time.Second, mutant.outage, func(length time.Duration) error { return drop.inject(s, length) }}})
			}
			// A wrong line does harm only if the timing lets it, so it gets a few rounds.
			var verdict error
			for round := 0; round < 4 && !errors.Is(verdict, history.ErrConflict); round++ {
				verdict = r.round(p)
			}
			require.ErrorIs(t, verdict, history.ErrConflict)
			t.Logf("caught: %.500v", verdict)
		})
	}
}

// TestTreeComparisonCatchesAMissingRelink runs workers that lack one of the two forms of relinking.
func TestTreeComparisonCatchesAMissingRelink(t *testing.T) {
	for _, mutant := range []struct{ name, file, right, wrong string }{
		{"at the create", "zkconn/write.go", "	result := Result{Failed: -1}\n", "	result := Result{Failed: -1}\n for i := range ops {\n ops[i].Relink = false\n}\n"},
		{"after a second", "queue/selfwatch.go", "if p.isSequential &&", "if false &&"},
	} {
		t.Run(mutant.name, func(t *testing.T) {
			ensemble := startEnsemble(t)
			stats, err := ensemble.Servers()[0].Stats()
			require.NoError(t, err)
			if !testkit.HasReplayFault(stats.Version) {
				t.Skipf("ZooKeeper %s replays its log correctly; ZKTEST_DEBIAN=forky does not", stats.Version)
			}
			r := startRun(t, ensemble, buildMutant(t, mutant.file, mutant.right, mutant.wrong))
			p := plan{{{snapshotAndStop.name, 2 * time.Second, 0, func(time.Duration) error { return snapshotAndStop.inject(r, aFollower, 0) }}}}
			// A later snapshot may replace the one that the fault has paused.
			for round := 0; round < 6 && !errors.Is(err, errTreesDiffer); round++ {
				err = r.round(p)
			}
			require.ErrorIs(t, err, errTreesDiffer)
			t.Logf("caught: %.500v", err)
		})
	}
}

// buildMutant builds a worker in which one piece of a file under internal/ is replaced.
func buildMutant(t *testing.T, file, right, wrong string) (binary string) {
	t.Helper()
	binary = filepath.Join(t.TempDir(), "worker")
	overlay := testkit.Overlay(t, testkit.Edit{File: "internal/" + file, Old: right, New: wrong})
	testkit.Run(t, "", "go", "build", "-buildvcs=false", overlay, "-o", binary, "./testdata/worker")
	return binary
}
