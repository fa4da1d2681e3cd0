package interop

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// A kazoo lock creates its parent only once, so the one that we create has to stay.
func TestKazooLockOutlastsTheReaperOnlyUnderPersistentParents(t *testing.T) {
	for name, c := range map[string]struct {
		ours  recipe
		stays bool
	}{
		"kazoo names":        {ourMutex(kazooNames), true},
		"persistent parents": {ourMutex(persistent), true},
		"containers":         {ourMutex(), false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			theirs := kazoo.recipe("Lock", "-lock-")(t, s.path)
			require.False(t, s.overlap(s.path, c.ours(t, s.path), theirs, moment))
			s.awaitReaper() // this pass has seen our empty path
			s.awaitReaper() // and is over now

			letGo, err := theirs(s.ctx)
			if !c.stays {
				require.ErrorContains(t, err, "NoNodeError")
				return
			}
			require.NoError(t, err)
			require.NoError(t, letGo())
		})
	}
}

// awaitReaper returns once the server has removed a container that was emptied just now.
func (s scene) awaitReaper() {
	s.t.Helper()
	bait := s.path + "-bait"
	letGo := s.take(curator.recipe("InterProcessMutex")(s.t, bait))
	_, _, deleted, err := s.ExistsW(bait)
	require.NoError(s.t, err)
	require.NoError(s.t, letGo())
	select {
	case <-deleted:
	case <-s.ctx.Done():
		require.Fail(s.t, "the server removes no containers")
	}
}
