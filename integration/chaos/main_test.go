//go:build linux

package chaos

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/zkrecipes/zkrecipes/integration/chaos/internal/worker"
)

var (
	duration = flag.Duration("chaos.duration", 0, "start new rounds for this long; there is always one")
	seedFlag = flag.Uint64("chaos.seed", 0, "the seed; 0 picks one")
)

func TestMain(m *testing.M) {
	if os.Getenv(worker.Env) != "" {
		worker.Main()
		return
	}
	m.Run()
}

func pickSeed(t *testing.T) uint64 {
	t.Helper()
	seed := cmp.Or(*seedFlag, 1+rand.Uint64N(1_000_000))
	t.Logf("-chaos.seed=%d", seed)
	return seed
}
