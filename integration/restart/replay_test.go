package restart

import (
	"context"
	"path"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/barrier"
	"github.com/zkrecipes/zkrecipes/recipes/group"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/recipes/once"
	"github.com/zkrecipes/zkrecipes/recipes/rwlock"
	"github.com/zkrecipes/zkrecipes/recipes/semaphore"
	"github.com/zkrecipes/zkrecipes/recipes/shards"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
	"github.com/zkrecipes/zkrecipes/znode"
)

const root = "/replay"

// A replayScenario runs action during a snapshot, and returns the server that then loads that
// snapshot and replays the action's transactions on top of it.
type replayScenario struct {
	name        string
	serverCount int
	run         func(t *testing.T, leader *zktest.Server, followers []*zktest.Server, action func()) *zktest.Server
}

var replayScenarios = []replayScenario{
	{"standalone server", 1, restartAfterSnapshot},
	{"restarted leader", 3, restartAfterSnapshot},
	{"restarted follower", 3, func(t *testing.T, _ *zktest.Server, followers []*zktest.Server, action func()) *zktest.Server {
		return restartAfterSnapshot(t, followers[0], nil, action)
	}},
	{"follower that syncs from a snapshot", 3, func(t *testing.T, _ *zktest.Server, followers []*zktest.Server, action func()) *zktest.Server {
		require.NoError(t, followers[0].RunDuringSnapshotSync(action))
		return followers[0]
	}},
}

func restartAfterSnapshot(t *testing.T, server *zktest.Server, _ []*zktest.Server, action func()) *zktest.Server {
	require.NoError(t, server.RunDuringSnapshot(action))
	require.NoError(t, server.Restart())
	return server
}

// A replayCase uses one recipe on a path that was deleted just before.
type replayCase struct {
	// acquire returns a function that reports whether the recipe is still held.
	acquire func(f *fixture, s *session.Session, path string) (getErr func() error)
	// verify checks, with another session, that the recipe is seen as held.
	verify func(f *fixture, other *session.Session, path string)
}

var noWait = recipes.WithMaxWait(0)

func verifyMutexIsBusy(f *fixture, other *session.Session, path string) {
	_, err := mutex.New(other, path).TryLock(f.ctx)
	assert.ErrorIs(f.t, err, recipes.ErrBusy, path)
}

var replayCases = map[string]replayCase{
	"mutex": {func(f *fixture, s *session.Session, path string) func() error {
		return requireResult(f, mutex.New(s, path).Lock).Err
	}, verifyMutexIsBusy},
	"second-holder": {func(f *fixture, s *session.Session, path string) func() error {
		first := requireResult(f, rwlock.New(s, path).RLock)
		second := requireResult(f, rwlock.New(f.openSession(f.ensemble.ConnectString()), path).RLock)
		require.NoError(f.t, first.Unlock())
		rawClient := testkit.NewWitness(f.t, f.ensemble.ConnectString())
		defer rawClient.Close()
		rawClient.WaitUntilRelinked(second.Node())
		return second.Err
	}, verifyMutexIsBusy},
	"downgrade": {func(f *fixture, s *session.Session, path string) func() error {
		write := requireResult(f, rwlock.New(s, path).Lock)
		read, err := rwlock.New(s, path).RLock(write.Context())
		require.NoError(f.t, err)
		require.NoError(f.t, write.Unlock())
		return read.Err
	}, verifyMutexIsBusy},
	"election": {func(f *fixture, s *session.Session, path string) func() error {
		return requireResult(f, leader.New(s, path).Campaign).Err
	}, func(f *fixture, other *session.Session, path string) {
		_, err := leader.New(other, path, noWait).Campaign(f.ctx)
		assert.ErrorIs(f.t, err, recipes.ErrBusy, path)
	}},
	"semaphore": {func(f *fixture, s *session.Session, path string) func() error {
		return requireResult(f, func(ctx context.Context) (*recipes.Hold, error) { return semaphore.New(s, path, 1).Acquire(ctx, 1) }).Err
	}, func(f *fixture, other *session.Session, path string) {
		_, err := semaphore.New(other, path, 1).TryAcquire(f.ctx, 1)
		assert.ErrorIs(f.t, err, recipes.ErrBusy, path)
	}},
	"group": {func(f *fixture, s *session.Session, path string) func() error {
		return requireResult(f, group.New(s, path).Join).Err
	}, func(f *fixture, other *session.Session, path string) {
		assert.Len(f.t, requireResult(f, group.New(other, path).Members), 1, path)
	}},
	"shards": {func(f *fixture, s *session.Session, path string) func() error {
		holds := make(chan *recipes.Hold, 1)
		go func() {
			_ = shards.New(s, path, 1).Run(f.ctx, func(_ context.Context, _ int, h *recipes.Hold) error {
				holds <- h
				return nil
			}) // it ends with the session
		}()
		return testkit.Receive(f.t, holds).Err
	}, func(f *fixture, other *session.Session, path string) {
		verifyMutexIsBusy(f, other, path+"/shards/0")
		verifyMutexIsBusy(f, other, path+"/leader")
	}},
	"double-barrier": {func(f *fixture, s *session.Session, path string) func() error {
		return requireResult(f, barrier.NewDouble(s, path, 1).Enter).Context().Err
	}, func(f *fixture, other *session.Session, path string) {
		assert.Len(f.t, listChildren(f, other, path), 2, "expected a member and ready in %s", path)
	}},
	"barrier": {func(f *fixture, s *session.Session, path string) func() error {
		require.NoError(f.t, barrier.New(s, path+"/start").Set(f.ctx))
		return f.ctx.Err
	}, func(f *fixture, other *session.Session, path string) {
		assert.Equal(f.t, []string{"start"}, listChildren(f, other, path))
	}},
	"job": {func(f *fixture, s *session.Session, path string) func() error {
		require.NoError(f.t, once.New(s, path, 24*time.Hour).Do(f.ctx, func(context.Context, *recipes.Hold) error { return nil }))
		return f.ctx.Err
	}, func(f *fixture, other *session.Session, path string) {
		assert.Equal(f.t, []string{"once"}, listChildren(f, other, path))
	}},
}

func listChildren(f *fixture, s *session.Session, path string) []string {
	return requireResult(f, znode.New(s, path).Children)
}

func TestRecipesSurviveTheReplayOfARecreatedPath(t *testing.T) {
	t.Parallel()
	for _, scenario := range replayScenarios {
		t.Run(scenario.name, func(t *testing.T) {
			f := newFixture(t, zktest.WithServers(scenario.serverCount), zktest.WithSequence(root, 0))
			ensembleLeader, err := f.ensemble.Leader()
			require.NoError(t, err)
			followers, err := f.ensemble.Followers()
			require.NoError(t, err)
			s := f.openSession(f.ensemble.ConnectString())
			rawClient := testkit.NewWitness(t, ensembleLeader.Addr())
			const controlPath = root + "/control"
			createWithChild(t, rawClient.Conn, controlPath, "old")
			var earlierHolds []*recipes.Hold
			for name := range replayCases {
				// The paths that shards and semaphores use below their own are deleted and recreated too.
				for _, suffix := range []string{"", "/leases", "/leader", "/shards/0"} {
					earlierHolds = append(earlierHolds, requireResult(f, mutex.New(s, path.Join(root, name)+suffix).Lock))
				}
			}

			getErrs := map[string]func() error{}
			server := scenario.run(t, ensembleLeader, followers, func() {
				_, err := rawClient.Multi(&zk.DeleteRequest{Path: controlPath + "/old", Version: -1}, &zk.DeleteRequest{Path: controlPath, Version: -1})
				require.NoError(t, err)
				createWithChild(t, rawClient.Conn, controlPath, "new")
				for _, h := range earlierHolds {
					require.NoError(t, h.Unlock())
				}
				for name, c := range replayCases {
					f.waitUntilReaped(rawClient.Conn, path.Join(root, name))
					getErrs[name] = c.acquire(f, s, path.Join(root, name))
				}
			})

			other := f.openSession(server.Addr())
			stats, err := server.Stats()
			require.NoError(t, err)
			require.Equal(t, testkit.HasReplayFault(stats.Version), len(listChildren(f, other, controlPath)) == 0,
				"the control, which does not relink, must lose its child exactly on the faulty versions; this is %s", stats.Version)
			for name, c := range replayCases {
				c.verify(f, other, path.Join(root, name))
				assert.NoError(t, getErrs[name](), name)
			}
		})
	}
}

// Before its relink a znode has no protection. If a replay has unlinked it, another session may hold
// the lock, and the relink must not put the znode back ahead of that holder.
func TestUnlinkedZnodeIsNotRelinkedAfterAReconnect(t *testing.T) {
	const lockPath = root + "/lock"
	f := newFixture(t, zktest.WithSequence(root, 0))
	server, link := f.ensemble.Servers()[0], f.ensemble.Link()
	rawClient := testkit.NewWitness(t, server.Addr())
	s, other := f.openSession(link.ConnectString()), f.openSession(server.Addr())
	earlier := requireResult(f, mutex.New(other, lockPath).Lock)
	var first, second *recipes.Hold
	require.NoError(t, server.RunDuringSnapshot(func() {
		require.NoError(t, earlier.Unlock())
		f.waitUntilReaped(rawClient.Conn, lockPath)
		first = requireResult(f, rwlock.New(other, lockPath).RLock)
		second = requireResult(f, rwlock.New(s, lockPath).RLock)
		link.Refuse()
	}))
	require.NoError(t, server.Restart())
	link.Heal()

	stats, err := server.Stats()
	require.NoError(t, err)
	rawClient = testkit.NewWitness(t, server.Addr())
	if !testkit.HasReplayFault(stats.Version) {
		rawClient.WaitUntilRelinked(second.Node())
		require.NoError(t, second.Err())
		return
	}
	testkit.Receive(t, second.Context().Done())
	require.ErrorIs(t, second.Unlock(), recipes.ErrLost)
	require.Equal(t, []string{path.Base(first.Node())}, rawClient.Nodes(lockPath))
}

func createWithChild(t *testing.T, rawClient *zk.Conn, parent, childName string) {
	for _, p := range []string{parent, parent + "/" + childName} {
		_, err := rawClient.Create(p, nil, zk.FlagPersistent, zk.WorldACL(zk.PermAll))
		require.NoError(t, err)
	}
}
