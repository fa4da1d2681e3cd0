package interop

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
)

func TestCuratorsRevokerAsksButDoesNotRelease(t *testing.T) {
	s := newScene(t)
	h, err := mutex.New(testkit.Open(t, connect), s.path).Lock(s.ctx)
	require.NoError(t, err)
	revoked := testkit.Go(s.ctx, func(ctx context.Context) (struct{}, error) {
		select {
		case signal := <-h.Revoked():
			return signal, nil
		case <-ctx.Done():
			return struct{}{}, ctx.Err()
		}
	})
	waiter := s.queue(curator.recipe("InterProcessMutex")(t, s.path), s.path, 2)
	revoked.Waits(t)

	s.ask(curator, "revoke", h.Node())
	revoked.Succeeds(t)
	waiter.Waits(t)
	require.NoError(t, h.Unlock())
	require.NoError(t, waiter.Succeeds(t)())
}

func TestOurRevocationReachesCuratorsListener(t *testing.T) {
	s := newScene(t)
	them := curator.newActor()
	letGo := s.take(them.contender("InterProcessMutex", s.path))
	node := s.path + "/" + s.AwaitNodes(s.path, 1)[0]
	revoked := testkit.Go(s.ctx, func(ctx context.Context) ([]string, error) { return them.call(ctx, "await-revocation") })
	waiter := s.queue(ourMutex()(t, s.path), s.path, 2)
	revoked.Waits(t)

	_, err := s.Set(node, []byte(order.Revoke), -1)
	require.NoError(t, err)
	revoked.Succeeds(t)
	waiter.Waits(t)
	require.NoError(t, letGo())
	require.NoError(t, waiter.Succeeds(t)())
}
