package simulation

import (
	"flag"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	scenarios = flag.Uint64("simulation.scenarios", 200, "how many to run")
	firstSeed = flag.Uint64("simulation.first", 0, "the first seed")
)

func TestSimulation(t *testing.T) {
	// The client allocates megabytes for each connection, so at Go's default most time goes on collecting them.
	before := debug.SetGCPercent(800)
	var total tally
	t.Cleanup(func() {
		debug.SetGCPercent(before)
		t.Log(&total)
		if total.counts["scenarios"] >= 150 && !t.Failed() {
			for _, expected := range slices.Concat(faultNames(), roleNames(), []string{"grants", "holds lost", "holds forgotten", "ticks run", "frames cut", "sweeps", "relinks"}) {
				require.NotZero(t, total.counts[expected], expected)
			}
		}
	})
	var next atomic.Uint64
	var runners sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		runners.Go(func() {
			for i := next.Add(1) - 1; i < *scenarios; i = next.Add(1) - 1 {
				simulate(t, *firstSeed+i, &total)
			}
		})
	}
	runners.Wait()
}

func simulate(t *testing.T, seed uint64, total *tally) {
	t.Run(fmt.Sprint(seed), func(t *testing.T) {
		// A goroutine that spins keeps virtual time still, so only the real clock can show it.
		spin := time.AfterFunc(2*time.Minute, func() { panic(fmt.Sprint("something spins in scenario ", seed)) })
		defer spin.Stop()
		synctest.Test(t, func(t *testing.T) { newWorld(t, seed, total).run() })
	})
}

// tally counts what has happened in all scenarios.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(what string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[what]++
}

func (t *tally) String() string {
	var lines []string
	for _, what := range slices.Sorted(maps.Keys(t.counts)) {
		lines = append(lines, fmt.Sprint(what, ": ", t.counts[what]))
	}
	return strings.Join(lines, ", ")
}
