package simulation

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// Time is virtual, so the counts depend on round trips and not on the machine.
func TestThroughputAdaptsToALongerRoundTrip(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link := zktest.Start(t, zktest.WithRuntime(zktest.Memory)).Link()
		openSession := func() *session.Session { return testkit.Open(t, link.ConnectString(), session.WithDialer(link.Dial)) }
		s := openSession()
		link.Delay(200 * time.Microsecond)
		countCycles(s, 10*time.Millisecond)

		link.Delay(20 * time.Millisecond)
		countCycles(s, time.Second)
		require.GreaterOrEqual(t, countCycles(s, 2*time.Second), countCycles(openSession(), 2*time.Second)/2)
	})
}

// countCycles returns how many times 64 goroutines lock and unlock a path each, with a timeout of 250 ms.
func countCycles(s *session.Session, duration time.Duration) int64 {
	var cycleCount atomic.Int64
	var workers sync.WaitGroup
	deadline := time.Now().Add(duration)
	for i := range 64 {
		workers.Go(func() {
			for time.Now().Before(deadline) {
				ctx, cancel := context.WithTimeout(context.Background(), 250*time.Millisecond)
				h, err := mutex.New(s, fmt.Sprint("/locks/", i)).Lock(ctx)
				cancel()
				if err == nil && h.Unlock() == nil {
					cycleCount.Add(1)
				}
			}
		})
	}
	workers.Wait()
	return cycleCount.Load()
}
