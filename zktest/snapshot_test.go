package zktest_test

import (
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/zktest"
)

func TestRunDuringSnapshotWorksRepeatedlyInBothRuntimes(t *testing.T) {
	for name, options := range map[string][]zktest.Option{"default": nil, "local": {zktest.WithRuntime(zktest.Local)}} {
		t.Run(name, func(t *testing.T) {
			e := zktest.Start(t, append(options, zktest.WithSnapshotControl())...)
			server := e.Servers()[0]
			for _, path := range []string{"/first", "/second"} {
				conn := connect(t, server.Addr(), soon, nil)
				require.NoError(t, server.RunDuringSnapshot(func() { create(t, conn, path, zk.FlagPersistent) }))
				conn.Close()
				require.NoError(t, server.Restart())
				conn = connect(t, server.Addr(), soon, nil)
				require.True(t, exists(t, conn, path))
				conn.Close() // a client that dials a starting server may get no answer
			}
			require.ErrorContains(t, server.RunDuringSnapshotSync(func() {}), "expected a follower")
		})
	}
}

func TestRunDuringSnapshotRequiresItsOption(t *testing.T) {
	server := zktest.Start(t, zktest.WithRuntime(zktest.Memory)).Servers()[0]
	require.ErrorContains(t, server.RunDuringSnapshot(func() {}), "WithSnapshotControl")
}
