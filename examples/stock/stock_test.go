package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testserver"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// TestMain lets the test binary stand in for the program as a buyer.
func TestMain(m *testing.M) {
	if isBuyer() {
		main()
		return
	}
	m.Run()
}

func TestPausedBuyer(t *testing.T) {
	ensemble := zktest.Start(t)
	redis, err := testserver.Redis(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, redis.Close()) })

	t.Run("oversells without the fence", func(t *testing.T) {
		got, err := sale{ZooKeeper: ensemble.ConnectString(), Redis: redis.Addr()}.run(t.Context())
		require.NoError(t, err)
		// The late write sells one more, and puts the others back on the shelf.
		require.Equal(t, outcome{sold: 2 * stock}, got)
	})
	t.Run("is refused with the fence", func(t *testing.T) {
		got, err := sale{ZooKeeper: ensemble.ConnectString(), Redis: redis.Addr(), Fenced: true}.run(t.Context())
		require.NoError(t, err)
		require.Equal(t, outcome{sold: stock, refused: 1}, got)
	})
}
