package zktest_test

import (
	"context"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/zktest"
)

func TestServerFaults(t *testing.T) {
	for _, runtime := range runtimes() {
		t.Run(string(runtime), func(t *testing.T) {
			e := zktest.Start(t, zktest.WithRuntime(runtime), zktest.WithServers(3), zktest.WithConfig("syncLimit", "15"))
			t.Run("Pause", func(t *testing.T) { testPause(t, e) })
			t.Run("IsolateFollower", func(t *testing.T) { testIsolateFollower(t, e) })
			t.Run("IsolateLeader", func(t *testing.T) { testIsolateLeader(t, e) })
			t.Run("StopAndStart", func(t *testing.T) { testStopAndStart(t, e) })
		})
	}
}

func testPause(t *testing.T, e *zktest.Ensemble) {
	_, followers := roles(t, e)
	conn := connect(t, followers[0].Addr(), soon, nil)
	require.NoError(t, followers[0].Pause())
	answer := ask(conn)
	requireSilence(t, answer)
	require.NoError(t, followers[0].Resume())
	require.NoError(t, receive(t, answer))
}

func testIsolateFollower(t *testing.T, e *zktest.Ensemble) {
	leader, followers := roles(t, e)
	link := e.Link(followers[0])
	inside, outside := connect(t, link.ConnectString(), soon, nil), connect(t, leader.Addr(), soon, nil)
	require.Same(t, followers[0], link.Server())
	create(t, inside, "/stale", zk.FlagEphemeral)

	require.NoError(t, followers[0].Isolate())
	require.NoError(t, link.Expire())
	require.False(t, exists(t, outside, "/stale"))
	time.Sleep(quiet)
	require.True(t, exists(t, inside, "/stale"), "the follower answers from its old data")

	require.NoError(t, followers[0].Rejoin())
	awaitExists(t, inside, "/stale", false)
}

func testIsolateLeader(t *testing.T, e *zktest.Ensemble) {
	old, _ := roles(t, e)
	inside := connect(t, old.Addr(), soon, nil)
	require.NoError(t, old.Isolate())
	require.NoError(t, receive(t, ask(inside)), "the leader still answers")

	leader, followers := roles(t, e)
	require.NotSame(t, old, leader)
	require.Len(t, followers, 1)
	create(t, connect(t, leader.Addr(), soon, nil), "/new-term", 0)

	require.NoError(t, old.Rejoin())
	_, followers = roles(t, e)
	require.Contains(t, followers, old)
	awaitExists(t, inside, "/new-term", true)
}

func testStopAndStart(t *testing.T, e *zktest.Ensemble) {
	leader, followers := roles(t, e)
	conn := connect(t, leader.Addr(), soon, nil)
	create(t, conn, "/survivor", zk.FlagEphemeral)

	require.NoError(t, leader.Stop())
	_, err := leader.Stats()
	require.Error(t, err)
	require.NoError(t, e.AwaitQuorum(t.Context()))

	require.NoError(t, followers[0].Stop())
	ctx, cancel := context.WithTimeout(t.Context(), quiet)
	defer cancel()
	require.ErrorIs(t, e.AwaitQuorum(ctx), context.DeadlineExceeded)

	require.NoError(t, leader.Start())
	awaitExists(t, conn, "/survivor", true)
}

func TestRestartKeepsDataAndWipeLosesIt(t *testing.T) {
	e := zktest.Start(t)
	server, addr := e.Servers()[0], e.ConnectString()
	link := e.Link()
	conn := connect(t, link.ConnectString(), soon, nil)
	create(t, conn, "/kept", zk.FlagEphemeral)

	// While it starts, a lone 3.8.0 server can leave a handshake unanswered for good.
	link.Refuse()
	require.NoError(t, server.Restart())
	link.Heal()
	awaitExists(t, conn, "/kept", true)

	require.NoError(t, e.Wipe())
	require.Zero(t, stats(t, server).Sessions)
	require.False(t, exists(t, connect(t, addr, soon, nil), "/kept"))
}
