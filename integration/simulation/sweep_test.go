package simulation

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/internal/sweeper"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/barrier"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/recipes/semaphore"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
	"github.com/zkrecipes/zkrecipes/znode"
)

// sweepDelay is the time from a path's creation to its deletion, if it is not used after its first 10 s.
const sweepDelay = sweeper.IdleTimeout + 10*time.Second

// scheduleSweep creates the mutexes' paths so long before the fault phase that their sweep falls into it.
func (w *world) scheduleSweep() {
	f := sweepFixture{w.t, w.ensemble}
	for _, path := range mutexPaths {
		f.lockAndUnlock(pick(w.dice, w.clients...).Session, path)
	}
	w.tally.add("sweeps")
	time.Sleep(sweepDelay - w.upTo(w.timeout/2))
}

// sweepFixture is a server whose reaper does not run, in virtual time.
type sweepFixture struct {
	t        *testing.T
	ensemble *zktest.Ensemble
}

func runWithoutReaper(t *testing.T, test func(sweepFixture)) {
	synctest.Test(t, func(t *testing.T) {
		test(sweepFixture{t, zktest.Start(t, zktest.WithRuntime(zktest.Memory), zktest.WithProperty("znode.container.checkIntervalMs", "36000000"))})
	})
}

func (f sweepFixture) openSession(link *zktest.Link, chroot string) *session.Session {
	return testkit.Open(f.t, link.ConnectString()+chroot, session.WithDialer(link.Dial))
}

func (f sweepFixture) lockAndUnlock(s *session.Session, path string, options ...recipes.Option) {
	h, err := mutex.New(s, path, options...).Lock(f.t.Context())
	require.NoError(f.t, err)
	require.NoError(f.t, h.Unlock())
}

func (f sweepFixture) listChildren(s *session.Session, path string) []string {
	children, err := znode.New(s, path).Children(f.t.Context())
	require.NoError(f.t, err)
	return children
}

func TestSweepDeletesIdleContainersWithTheirAncestorsAcrossAnExpiry(t *testing.T) {
	runWithoutReaper(t, func(f sweepFixture) {
		link := f.ensemble.Link()
		s, ctx := f.openSession(link, "/chroot"), f.t.Context()
		f.lockAndUnlock(s, "/orders/7/lines/lock")
		f.lockAndUnlock(s, "/persistent/lock", recipes.WithPersistentParents())
		permit, err := semaphore.New(s, "/pool", 2).Acquire(ctx, 1)
		require.NoError(f.t, err)
		require.NoError(f.t, permit.Unlock())
		start := barrier.New(s, "/barriers/7/start")
		require.NoError(f.t, start.Set(ctx))
		require.NoError(f.t, start.Remove(ctx))
		require.NoError(f.t, link.Expire())

		time.Sleep(sweeper.IdleTimeout)
		require.Equal(f.t, []string{"barriers", "orders", "persistent", "pool"}, f.listChildren(s, "/"))
		time.Sleep(sweepDelay - sweeper.IdleTimeout + time.Second)
		require.Equal(f.t, []string{"persistent"}, f.listChildren(s, "/"))
	})
}

func TestSweepSkipsPathsThatAreHeldReusedOrReplaced(t *testing.T) {
	runWithoutReaper(t, func(f sweepFixture) {
		creator, other := f.openSession(f.ensemble.Link(), ""), f.openSession(f.ensemble.Link(), "")
		for _, path := range []string{"/locks/held", "/locks/idle", "/locks/reused"} {
			f.lockAndUnlock(creator, path)
		}
		h, err := mutex.New(other, "/locks/held").Lock(f.t.Context())
		require.NoError(f.t, err)
		for range 6 {
			time.Sleep(sweeper.IdleTimeout - time.Second)
			require.Contains(f.t, f.listChildren(other, "/locks"), "reused")
			f.lockAndUnlock(other, "/locks/reused")
			if len(f.listChildren(other, "/locks")) == 2 {
				require.NoError(f.t, znode.New(other, "/locks/idle").Set(f.t.Context(), []byte("data")))
			}
		}
		require.NoError(f.t, h.Unlock())
		time.Sleep(2 * sweepDelay)
		require.Equal(f.t, []string{"idle"}, f.listChildren(other, "/locks"))
	})
}

func TestSweepSparesDataThatReplacedAReapedContainer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := sweepFixture{t, zktest.Start(t, zktest.WithRuntime(zktest.Memory), zktest.WithProperty("znode.container.checkIntervalMs", "1000"))}
		s := f.openSession(f.ensemble.Link(), "")
		f.lockAndUnlock(s, "/path")
		time.Sleep(2 * time.Second)
		require.NoError(t, znode.New(s, "/path").Set(t.Context(), []byte("data")))
		time.Sleep(3 * sweepDelay)
		require.Contains(t, f.listChildren(s, "/"), "path")
	})
}

func TestSweepLeavesPathsBeyondItsMemoryLimitToTheReaper(t *testing.T) {
	runWithoutReaper(t, func(f sweepFixture) {
		const pathSize = 4000
		s, pathCount := f.openSession(f.ensemble.Link(), ""), sweeper.MaxTrackedBytes/pathSize
		require.NoError(f.t, znode.New(s, "/locks").Set(f.t.Context(), nil))
		for i := range pathCount {
			f.lockAndUnlock(s, fmt.Sprint("/locks/", i, strings.Repeat("x", pathSize)))
		}
		time.Sleep(2 * sweepDelay)
		untrackedCount := len(f.listChildren(s, "/locks"))
		require.Positive(f.t, untrackedCount)
		require.Less(f.t, untrackedCount, pathCount/10)

		f.lockAndUnlock(s, "/locks/later")
		time.Sleep(2 * sweepDelay)
		require.Len(f.t, f.listChildren(s, "/locks"), untrackedCount)
	})
}
