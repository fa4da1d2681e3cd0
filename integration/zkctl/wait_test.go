//go:build unix

package zkctl

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
)

// Any wait that goes by this session timeout outlasts the test's patience.
func TestWaitBoundsASilentServer(t *testing.T) {
	t.Parallel()
	lock := func(servers, path string) (code int) {
		_, code = zkctl(t, servers, "lock", "--session-timeout", "10m", "-w", "3", path, "--", "true")
		return code
	}
	silent := ensemble.Link()
	silent.Drop()
	require.Equal(t, exitUnavailable, lock(silent.ConnectString(), testkit.Path(t)))
	for range 4 { // the order is random
		require.Zero(t, lock(silent.ConnectString()+","+ensemble.ConnectString(), testkit.Path(t)))
	}

	path, link := testkit.Path(t), ensemble.Link()
	_, err := mutex.New(testkit.Open(t, ensemble.ConnectString()), path).Lock(t.Context())
	require.NoError(t, err)
	witness := testkit.NewWitness(t, ensemble.ConnectString())
	waiter := testkit.Go(t.Context(), func(context.Context) (int, error) { return lock(link.ConnectString(), path), nil })
	witness.AwaitNodes(path, 2)
	link.Drop()
	require.Equal(t, exitBusy, waiter.Succeeds(t))
}
