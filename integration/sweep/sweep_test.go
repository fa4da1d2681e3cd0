package sweep

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

var loadDuration = flag.Duration("sweep.duration", 2*time.Second, "how long to lock new ids")

const (
	idsPerSecond = 300
	// maxPathLifetime is how long an idle path may exist.
	maxPathLifetime = 150 * time.Second
)

// The reaper is off, so only the sessions can delete a path.
func TestPathCountLevelsOffAndFallsToZero(t *testing.T) {
	ensemble := zktest.Start(t, zktest.WithProperty("znode.container.checkIntervalMs", "36000000"))
	for _, sessionCount := range []int{1, 10} {
		t.Run(fmt.Sprint(sessionCount, " sessions"), func(t *testing.T) {
			t.Parallel()
			root, rawClient := fmt.Sprint("/sessions-", sessionCount), testkit.NewWitness(t, ensemble.ConnectString())
			countPaths := func() int {
				exists, stat, err := rawClient.Exists(root)
				require.NoError(t, err)
				if !exists {
					return 0
				}
				return int(stat.NumChildren)
			}
			sessions := make([]*session.Session, sessionCount)
			for i := range sessions {
				sessions[i] = testkit.Open(t, ensemble.ConnectString())
			}

			var calls errgroup.Group
			started, maxPathCount := time.Now(), 0
			for id := range int(loadDuration.Seconds() * idsPerSecond) {
				time.Sleep(time.Until(started.Add(time.Duration(id) * time.Second / idsPerSecond)))
				calls.Go(func() error { return lockTwice(t, mutex.New(sessions[id%sessionCount], fmt.Sprint(root, "/", id))) })
				if id%idsPerSecond == 0 {
					maxPathCount = max(maxPathCount, countPaths())
				}
			}
			require.NoError(t, calls.Wait())
			t.Logf("at most %d paths, or %d s of ids", maxPathCount, maxPathCount/idsPerSecond)
			require.LessOrEqual(t, maxPathCount, int(maxPathLifetime.Seconds()*idsPerSecond))
			require.GreaterOrEqual(t, countPaths(), idsPerSecond, "Unlock must not delete a path")
			for deadline := time.Now().Add(maxPathLifetime); countPaths() > 0; time.Sleep(time.Second) {
				require.True(t, time.Now().Before(deadline), "%d paths are left after %v", countPaths(), maxPathLifetime)
			}
		})
	}
}

func lockTwice(t *testing.T, m *mutex.Mutex) error {
	for range 2 {
		h, err := m.Lock(t.Context())
		if err != nil {
			return err
		}
		if err := h.Unlock(); err != nil {
			return err
		}
	}
	return nil
}
