package integration

import (
	"context"
	"errors"
	"iter"
	"os"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/group"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
	"github.com/zkrecipes/zkrecipes/znode"
)

func (c *client) group(options ...recipes.Option) *group.Group {
	return group.New(c.Session, c.scene.path, options...)
}

func (s *scene) nodeOf(m *group.Member) string { return s.path + "/" + m.Name() + ".member" }

// awaitReturn waits until the member has a newer node than the one that before describes.
func (s *scene) awaitReturn(m *group.Member, before *zk.Stat) {
	s.t.Helper()
	testkit.Until(s.t, "the member is back", func() bool {
		now := s.stat(s.nodeOf(m))
		return now != nil && now.Czxid > before.Czxid && m.Err() == nil
	})
}

func TestAGroupListsAndWatchesItsMembers(t *testing.T) {
	s := begin(t)
	a, b := s.client(session.WithID("web-1")), s.client()
	require.Empty(t, must(s.ctx, t, b.group().Members))
	next, stop := iter.Pull2(b.group().Watch(s.ctx))
	defer stop()
	requireMembers := func(want ...group.Info) {
		t.Helper()
		seen, err, _ := next()
		require.NoError(t, err)
		require.ElementsMatch(t, want, seen)
		require.Equal(t, seen, must(s.ctx, t, b.group().Members))
	}
	requireMembers()

	ctx, cancel := s.cancellable()
	first := must(ctx, t, a.group(recipes.WithData([]byte("10.0.0.7:80\xff"))).Join)
	cancel() // it bounds only the wait
	host, err := os.Hostname()
	require.NoError(t, err)
	one := group.Info{Name: first.Name(), ID: "web-1", Host: host, PID: os.Getpid(), Data: []byte("10.0.0.7:80\xff")}
	requireMembers(one)
	second := must(s.ctx, t, a.group().Join)
	two := group.Info{Name: second.Name(), ID: "web-1", Host: host, PID: os.Getpid()}
	requireMembers(one, two)

	require.NoError(t, first.Err())
	require.NoError(t, first.Leave())
	require.Equal(t, []string{s.nodeOf(second)}, s.nodes())
	require.ErrorIs(t, first.Err(), recipes.ErrNotHeld)
	require.NoError(t, first.Leave())
	requireMembers(two)
	require.NoError(t, second.Leave())
	requireMembers()
	s.awaitNothingLeft()
}

func TestAGroupAndALockShareAPath(t *testing.T) {
	s := begin(t)
	a := s.client()
	m := must(s.ctx, t, a.group().Join)
	h := s.hold(a.mutex().TryLock)
	require.Len(t, must(s.ctx, t, a.group().Members), 1)
	s.unlock(h)
	require.NoError(t, m.Leave())
}

func TestAMemberReturnsUnderItsNameAfterEachLoss(t *testing.T) {
	s, log := begin(t), new(journal)
	a := s.client(session.WithTimeout(3*time.Second), log.option())
	m := must(s.ctx, t, a.group(recipes.WithData([]byte("here"))).Join)
	for _, lose := range []func(){
		a.expire,
		func() { s.delete(s.nodeOf(m)) },
		func() {
			a.link.Drop()
			testkit.Until(t, "the member knows that it is out", func() bool { return m.Err() != nil })
			require.ErrorIs(t, m.Err(), recipes.ErrLost)
			a.link.Heal()
		},
	} {
		before := s.stat(s.nodeOf(m))
		lose()
		s.awaitReturn(m, before)
		members := must(s.ctx, t, a.group().Members)
		require.Len(t, members, 1)
		require.Equal(t, "here", string(members[0].Data))
	}
	require.Equal(t, s.nodeOf(m), log.await(t, holdLost, 3)[0].Path)
	require.NoError(t, m.Leave())
	s.awaitNothingLeft()
}

func TestAMemberSaysWhatKeepsItOutAndReturnsWhenThatIsMended(t *testing.T) {
	s := begin(t)
	s.create(s.path)
	m := must(s.ctx, t, s.client(withShort).group().Join)
	before := s.stat(s.nodeOf(m))
	_, err := s.witness.SetACL(s.path, zk.WorldACL(zk.PermAll&^zk.PermCreate), -1)
	require.NoError(t, err)
	s.delete(s.nodeOf(m))
	testkit.Until(t, "the member is refused", func() bool { return errors.Is(m.Err(), recipes.ErrPermission) })
	require.ErrorIs(t, m.Err(), recipes.ErrLost)

	_, err = s.witness.SetACL(s.path, zk.WorldACL(zk.PermAll), -1)
	require.NoError(t, err)
	s.awaitReturn(m, before)
}

func TestAMemberThatLeavesInAnOutageStaysOut(t *testing.T) {
	s := begin(t)
	a := s.client()
	m := must(s.ctx, t, a.group().Join)
	a.disconnect()
	require.NoError(t, a.link.Expire())
	require.NoError(t, m.Leave())
	a.link.Heal()
	a.awaitState(session.Connected)
	s.awaitNothingLeft()
	require.ErrorIs(t, m.Err(), recipes.ErrNotHeld)
}

func TestAMemberGoesWithItsSession(t *testing.T) {
	s := begin(t)
	a := s.client()
	m := must(s.ctx, t, a.group().Join)
	require.NoError(t, a.Close())
	require.ErrorIs(t, m.Err(), recipes.ErrClosed)
	require.Empty(t, s.nodes())
	require.NoError(t, m.Leave())
	refused(s.ctx, t, a.group().Join, recipes.ErrClosed)
}

func TestJoinWaitsThroughAnOutageUntilItsContextEnds(t *testing.T) {
	s := begin(t)
	a := s.unconnected((*zktest.Link).Refuse)
	ctx, cancel := s.cancellable()
	quitter, stayer := testkit.Go(ctx, a.group().Join), testkit.Go(s.ctx, a.group().Join)
	quitter.Waits(t)
	cancel()
	quitter.Fails(t, context.Canceled)
	a.link.Heal()
	m := stayer.Succeeds(t)
	require.Equal(t, []string{s.nodeOf(m)}, s.nodes())
}

func TestAGroupRefusesBadInput(t *testing.T) {
	s := begin(t)
	a := s.client()
	for _, path := range []string{"", "web", s.path + " ", s.path + "//web"} {
		g := group.New(a.Session, path)
		refused(s.ctx, t, g.Join, recipes.ErrInvalidPath)
		refused(s.ctx, t, g.Members, recipes.ErrInvalidPath)
		next, stop := iter.Pull2(g.Watch(s.ctx))
		_, err, _ := next()
		stop()
		require.ErrorIs(t, err, recipes.ErrInvalidPath)
	}
	const limit = 256 << 10
	refused(s.ctx, t, a.group(recipes.WithData(make([]byte, limit+1))).Join, recipes.ErrLimit)
	must(s.ctx, t, a.group(recipes.WithData(make([]byte, limit))).Join)
	require.Len(t, must(s.ctx, t, a.group().Members)[0].Data, limit)
}

func TestAChildIsOneSegmentUnderItsNode(t *testing.T) {
	s := begin(t)
	parent := znode.New(s.client().Session, s.path+"/")
	require.Equal(t, s.path+"/a", must(s.ctx, t, parent.Child("a").Get).Path)
	for _, name := range []string{"", "..", "a/b", "/"} {
		refused(s.ctx, t, parent.Child(name).Get, recipes.ErrInvalidPath)
	}
}
