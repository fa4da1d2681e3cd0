package integration

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"

	"go.uber.org/goleak"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// ensemble has three servers, and serves every test that leaves the servers alone.
var ensemble *zktest.Ensemble

// oldPathCount is how many paths exist on the shared ensemble from its start, for beginInOldPath.
const oldPathCount = 1000

func getOldPath(index int64) string { return fmt.Sprint("/old/", index) }

func TestMain(m *testing.M) {
	// The tests mostly wait, so many more can run at once than there are cores.
	_ = flag.Set("test.parallel", "24") // the command line overrides it
	testkit.Main(m, run)
}

func run(tests func() error) (err error) {
	if connect := os.Getenv(holderEnv); connect != "" {
		return holdUntilAsked(connect, flag.Arg(0))
	}
	// An eager reaper shows which paths would stay for good, and races with every test.
	options := []zktest.Option{
		zktest.WithServers(3), zktest.WithSequence("/test", 0),
		zktest.WithProperty("znode.container.checkIntervalMs", "300"), zktest.WithProperty("znode.container.maxPerMinute", "60000"),
	}
	for index := range int64(oldPathCount) {
		options = append(options, zktest.WithSequence(getOldPath(index), 0))
	}
	ensemble, err = zktest.Launch(context.Background(), options...)
	if err != nil {
		return err
	}
	if err := errors.Join(tests(), ensemble.Close()); err != nil {
		return err
	}
	// The Docker client keeps idle connections for the life of the process.
	return goleak.Find(goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"), goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"))
}
