package interop

import (
	"fmt"
	"slices"
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
)

// createPath makes every lock znode of the test sequential, so that ours are relinked after a second.
func (s scene) createPath() {
	_, err := s.Create(s.path, nil, zk.FlagPersistent, zk.WorldACL(zk.PermAll))
	require.NoError(s.t, err)
}

// The queue is ours, theirs, ours, theirs. Each relink deletes the znode that one of theirs watches.
func TestRelinkNeitherGrantsNorReordersAnotherLibrarysWaiter(t *testing.T) {
	released := startReleasePeer(t)
	for _, p := range []pair{
		{"InterProcessMutex", ourMutex(), curator.recipe("InterProcessMutex")},
		{"writeLock", ourReader(), curator.recipe("writeLock")},
		{"LeaderLatch", ourLeader(latchNames), curator.recipe("LeaderLatch")},
		{"kazoo Lock", ourMutex(kazooNames), kazoo.recipe("Lock")},
		{"zk.Lock", ourMutex(), zkLock},
		{"released mutex", ourMutex(), released.recipe("mutex")},
		{"released writer beside a mutex", ourMutex(), released.recipe("writer")},
	} {
		t.Run(p.name, func(t *testing.T) {
			s := newScene(t)
			s.createPath()
			unlock := s.take(p.ours(t, s.path))
			var waiters []*testkit.Pending[release]
			for i, next := range []recipe{p.theirs, p.ours, p.theirs} {
				waiters = append(waiters, s.queue(next(t, s.path), s.path, i+2))
			}
			expected := s.Nodes(s.path)
			queue, err := order.Of(expected, nil)
			require.NoError(t, err)
			s.WaitUntilRelinked(s.path + "/" + queue[0].Name)
			s.WaitUntilRelinked(s.path + "/" + queue[2].Name)
			require.ElementsMatch(t, expected, s.Nodes(s.path))

			for ; len(waiters) > 0; waiters = slices.Delete(waiters, 0, 1) {
				for _, waiter := range waiters {
					waiter.Waits(t)
				}
				require.NoError(t, unlock())
				unlock = waiters[0].Succeeds(t)
			}
			require.NoError(t, unlock())
		})
	}
	t.Run("the release reads the token of a relinked znode", func(t *testing.T) {
		s := newScene(t)
		s.createPath()
		h, err := mutex.New(testkit.Open(t, connect), s.path).Lock(s.ctx)
		require.NoError(t, err)
		s.WaitUntilRelinked(h.Node())
		require.Equal(t, []string{fmt.Sprint(h.Token())}, s.ask(released, "leaderToken", s.path))
		require.NoError(t, h.Unlock())
	})
}
