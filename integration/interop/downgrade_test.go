package interop

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/rwlock"
)

// downgradeAheadOf takes the write lock, has waiters queue behind it, and downgrades.
func (s scene) downgradeAheadOf(naming recipes.Naming, waiters ...recipe) (*recipes.Hold, []*testkit.Pending[release]) {
	s.t.Helper()
	lock := rwlock.New(testkit.Open(s.t, connect), s.path, recipes.WithNaming(naming))
	write, err := lock.Lock(s.ctx)
	require.NoError(s.t, err)
	queued := make([]*testkit.Pending[release], len(waiters))
	for i, waiter := range waiters {
		queued[i] = s.queue(waiter(s.t, s.path), s.path, i+2)
		queued[i].Waits(s.t)
	}
	read, err := lock.RLock(write.Context())
	require.NoError(s.t, err)
	require.NoError(s.t, write.Unlock())
	return read, queued
}

func TestDowngradeKeepsAQueuedWriterOut(t *testing.T) {
	for name, c := range map[string]struct {
		naming recipes.Naming
		writer recipe
	}{
		"Curator": {recipes.CuratorNames, curator.recipe("writeLock")},
		"zk.Lock": {recipes.CuratorNames, zkLock},
		"kazoo":   {recipes.KazooNames, kazoo.recipe("WriteLock")},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			read, queued := s.downgradeAheadOf(c.naming, c.writer)
			queued[0].Waits(t)
			require.NoError(t, read.Unlock())
			require.NoError(t, queued[0].Succeeds(t)())
		})
	}
}

func TestDowngradeLetsCuratorsReaderIn(t *testing.T) {
	s := newScene(t)
	read, queued := s.downgradeAheadOf(recipes.CuratorNames, curator.recipe("readLock"), curator.recipe("writeLock"))
	reader, writer := queued[0], queued[1]
	require.NoError(t, reader.Succeeds(t)())
	writer.Waits(t)
	require.NoError(t, read.Unlock())
	require.NoError(t, writer.Succeeds(t)())
}
