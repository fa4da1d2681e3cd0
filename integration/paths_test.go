package integration

import (
	"context"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/internal/wire"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/barrier"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/zktest"
	"github.com/zkrecipes/zkrecipes/znode"
)

func TestNewPathIsCreatedWithItsFirstZnodeAndOutlivesIt(t *testing.T) {
	s := begin(t)
	a := s.countingClient()
	h := s.hold(a.mutex().Lock)
	require.True(t, strings.HasSuffix(h.Node(), "-lock-0000000000"), h.Node())
	require.Equal(t, s.stat(s.path).Czxid, s.stat(h.Node()).Czxid)
	a.forget()
	s.unlock(h)
	require.Equal(t, 1, a.changes(wire.OpDelete), "expected a delete of the znode, and none of its path")
	s.awaitNothingLeft()
}

// The reaper deletes by path, so it would delete whatever had replaced a container that it has listed.
func TestContainerIsNeverReplaced(t *testing.T) {
	t.Parallel()
	s := beginOn(t, zktest.Start(t, zktest.WithProperty("znode.container.checkIntervalMs", "3600000")))
	a := s.client()
	s.unlock(s.hold(a.mutex().Lock))
	expected := s.stat(s.path)
	for _, err := range []error{
		barrier.New(a.Session, s.path).Set(s.ctx),
		a.znode(s.path).Set(s.ctx, []byte("data")),
		a.znode(s.path).Delete(s.ctx),
		znode.Commit(s.ctx, a.Session, znode.Delete(s.path), znode.Create(s.path, []byte("data"))),
	} {
		require.ErrorIs(t, err, recipes.ErrInvalidPath)
		require.ErrorContains(t, err, "WithPersistentParents")
	}
	require.Equal(t, expected, s.stat(s.path))
}

func TestPathThatWeDidNotCreateIsNeitherDeletedNorWritten(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		d.create(d.path)
		lost := d.a.link.LoseReply(zktest.Create) // hides that the path was there already
		require.NoError(t, d.take(d.a).Unlock())
		testkit.Receive(t, lost)
		d.awaitNodes(0)
		require.NoError(t, d.a.Close())
		data, stat, err := d.witness.Get(d.path)
		require.NoError(t, err)
		require.Equal(t, "not ours", string(data))
		require.Zero(t, stat.Version)
	})
}

func TestPersistentParentsOutlastTheReaper(t *testing.T) {
	s := begin(t)
	a := s.client()
	for i, option := range []recipes.Option{recipes.WithPersistentParents(), recipes.WithNaming(recipes.KazooNames)} {
		s.unlock(s.hold(mutex.New(a.Session, s.sub(i)+"/lock", option).Lock))
	}
	s.unlock(s.hold(a.mutexAt(s.sub(2) + "/lock").Lock))
	testkit.Until(t, "the reaper has been", func() bool { return s.stat(s.sub(2)) == nil })
	require.NotNil(t, s.stat(s.sub(0)+"/lock"))
	require.NotNil(t, s.stat(s.sub(1)+"/lock"))
}

func TestPathDeletedJustBeforeTheCreateIsMadeAgain(t *testing.T) {
	s := begin(t)
	s.create(s.sub(0))
	a := s.client()
	s.unlock(s.hold(a.mutexAt(s.sub(0)).Lock))
	a.meter.beforeWrite(1, func() {
		assert.NoError(t, s.witness.Delete(s.sub(0), -1))
		assert.NoError(t, s.witness.Delete(s.path, -1))
	})
	s.unlock(s.hold(a.mutexAt(s.sub(0)).Lock))
	s.awaitNothingLeft()
}

func TestNewPathsInsideEachOtherAreSeparateLocks(t *testing.T) {
	s := begin(t)
	a, b := s.slowClient(), s.client()
	nested := func(i int) string { return s.sub(i%3) + strings.Repeat("/in", i/3) }
	holds := s.holdAll(12, func(i int) lockFunc { return a.mutexAt(nested(i)).Lock })
	s.requireOnly(holds)
	for i := range holds {
		refused(s.ctx, t, b.mutexAt(nested(i)).TryLock, recipes.ErrBusy)
	}
	s.unlockAll(holds)
	s.awaitNothingLeft()
}

func TestCallCancelledAtAnyWriteLeavesNoContainer(t *testing.T) {
	s := begin(t)
	for write := range 2 { // the first finds the ancestors missing, and the second makes them
		a := s.client()
		ctx, cancel := s.cancellable()
		a.meter.setTrap(func(int) bool {
			if write--; write < 0 {
				cancel()
			}
			return write < 0
		})
		refused(ctx, t, a.mutexAt(s.path+"/deep/down").Lock, context.Canceled)
		require.NoError(t, a.Close()) // which waits for the write in flight
		s.awaitNothingLeft()
	}
}

func TestLockNeedsNoRightToCreateItsExistingPath(t *testing.T) {
	s := begin(t)
	s.create(s.sub(0))
	_, err := s.witness.SetACL(s.path, zk.WorldACL(zk.PermRead), -1)
	require.NoError(t, err)
	a := s.client()
	s.unlock(s.hold(a.mutexAt(s.sub(0)).Lock))
	refused(s.ctx, t, a.mutexAt(s.sub(1)).Lock, recipes.ErrPermission)
}

func TestSessionStopsGuessingThatPathsAreNewWhenTheyAreNot(t *testing.T) {
	s := begin(t)
	a := s.client()
	for i := range crowd {
		s.create(s.sub(i))
		s.unlock(s.hold(a.mutexAt(s.sub(i)).Lock))
	}
	require.Less(t, len(a.meter.read().batches), 2*crowd+crowd/4, "wrong guesses cost a third write each")
}

func TestStrayChildrenBlockOnlyIfTheyAreEphemeralAndNumbered(t *testing.T) {
	s := begin(t)
	s.create(s.path + "/notes")
	s.create(s.path + "/backup-0000000000")
	m := s.client().mutex()
	s.unlock(s.hold(m.TryLock))
	_, err := s.witness.Create(s.path+"/other-", nil, zk.FlagEphemeral|zk.FlagSequence, zk.WorldACL(zk.PermAll))
	require.NoError(t, err)
	refused(s.ctx, t, m.TryLock, recipes.ErrBusy)
}
