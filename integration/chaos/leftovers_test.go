//go:build linux

package chaos

import (
	"errors"
	"path"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/chaos/internal/worker"
	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// requireNothingLeft is for clients at rest, whose sessions still live: closing
// them would remove whatever they had forgotten.
func requireNothingLeft(t *testing.T, ensemble *zktest.Ensemble) {
	t.Helper()
	witness := testkit.NewWitness(t, ensemble.ConnectString())
	defer witness.Close()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		left, err := sweep(witness.Conn, worker.Root)
		require.NoError(t, err)
		require.ElementsMatch(t, worker.PersistentPaths, left, "nodes")
		for _, server := range ensemble.Servers() {
			stats, err := server.Stats()
			require.NoError(t, err)
			require.Zero(t, stats.Ephemerals, "ephemerals on %v", server)
			require.Zero(t, stats.Watches, "watches on %v", server)
		}
	}, testkit.Patience, 200*time.Millisecond)
	time.Sleep(worker.Period) // the tick whose claim was swept must not come up again
}

// sweep lists the nodes at and under root. It deletes the two kinds that are meant
// to stay, a job's claim and the mark of a group that crashed, so that the
// server's reaper can take their containers.
func sweep(conn *zk.Conn, root string) (left []string, err error) {
	if name := path.Base(root); name == order.OnceClaim || name == order.BarrierReady {
		return nil, conn.Delete(root, -1)
	}
	children, _, err := conn.Children(root)
	if errors.Is(err, zk.ErrNoNode) {
		return nil, nil
	}
	for _, child := range children {
		below, failure := sweep(conn, root+"/"+child)
		left, err = append(left, below...), errors.Join(err, failure)
	}
	return append(left, root), err
}
