package lease

import (
	"context"
	"errors"
	"flag"
	"testing"
	"time"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/zktest"
)

const (
	// timeout is T. The lease's least slack, T/50, has to cover a busy machine.
	timeout = 4 * time.Second
	// A session expires up to a tick late, which flatters a margin. But followers pass on
	// touches every half tick, and a fault has to get in before that to test the handshake.
	tick = 400 * time.Millisecond
	// A cut-off server goes on answering for 4.8 s, which is longer than T.
	syncLimit = "12"
)

var (
	runs     = flag.Int("lease.runs", holdersPerFault, "how many holders to put through each fault")
	ensemble *zktest.Ensemble
)

func TestMain(m *testing.M) {
	testkit.Main(m, run)
}

func run(tests func() error) (err error) {
	ensemble, err = zktest.Launch(context.Background(),
		zktest.WithServers(3), zktest.WithTickTime(tick), zktest.WithConfig("syncLimit", syncLimit))
	if err != nil {
		return err
	}
	return errors.Join(tests(), ensemble.Close())
}
