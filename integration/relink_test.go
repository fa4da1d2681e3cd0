package integration

import (
	"context"
	"path"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/recipes/once"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// beginWithExistingPath starts a test whose lock znodes are all sequential, and so are relinked after a second.
func beginWithExistingPath(t *testing.T) *scene {
	s := begin(t)
	s.create(s.path)
	return s
}

func (s *scene) readQueue(c *client) []inspect.Entry {
	status, err := inspect.Read(s.ctx, c.Session, s.path)
	require.NoError(s.t, err)
	return status.Queue
}

func TestRelinkKeepsTheOrderTokensAndCreationTimes(t *testing.T) {
	s := beginWithExistingPath(t)
	observer := s.client()
	h := s.hold(s.client().mutex(recipes.WithData([]byte("data"))).Lock)
	waiters := []*testkit.Pending[*recipes.Hold]{s.enqueue(s.client().mutex().Lock), s.enqueue(s.client().mutex().Lock)}
	expected := s.readQueue(observer)
	for _, entry := range expected {
		s.witness.WaitUntilRelinked(s.path + "/" + entry.Node)
	}
	require.Equal(t, expected, s.readQueue(observer))
	require.Greater(t, s.stat(h.Node()).Czxid*256, h.Token())

	for i, waiter := range waiters {
		waiter.Waits(t)
		require.Equal(t, expected[i].Token, h.Token())
		s.unlock(h)
		h = waiter.Succeeds(t)
	}
	s.delete(h.Node())
	s.awaitEnd(h.Context(), recipes.ErrLost)
	require.ErrorContains(t, h.Err(), h.Node())
}

func TestShortHoldOfANewPathTakesTwoWritesAndNoListing(t *testing.T) {
	s := beginWithExistingPath(t)
	a := s.countingClient(session.WithTimeout(quiet))
	s.unlock(s.hold(a.mutexAt(s.sub(0)).Lock))
	a.forget()
	s.unlock(s.hold(a.mutexAt(s.sub(1)).Lock))
	require.Len(t, a.writes(), 2)
	require.Zero(t, a.listings())
}

func TestZnodeInAnOldPathIsNotRelinked(t *testing.T) {
	s := beginInOldPath(t)
	h := s.hold(s.client().mutex().Lock)
	awaitTime(time.Now().Add(2 * time.Second))
	require.Equal(t, s.stat(h.Node()).Czxid*256, h.Token())
	s.unlock(h)
}

func TestRelinkCarriesOverARevocationAndAProclaimedValue(t *testing.T) {
	s := beginWithExistingPath(t)
	election := s.client(session.WithID("candidate")).election()
	term := must(s.ctx, t, election.Campaign)
	node := s.nodes()[0]
	requireLeaderData := func(data string) {
		info := must(s.ctx, t, election.Leader)
		require.Equal(t, leader.Info{ID: "candidate", Data: []byte(data), Token: term.Token()}, leader.Info{ID: info.ID, Data: info.Data, Token: info.Token})
	}
	require.NoError(t, term.Proclaim(s.ctx, []byte("before")))
	s.witness.WaitUntilRelinked(node)
	requireLeaderData("before")
	require.NoError(t, term.Proclaim(s.ctx, []byte("after")))
	requireLeaderData("after")
	require.NoError(t, term.Resign())

	a := s.client()
	var h *recipes.Hold
	acquired := make(chan struct{})
	a.meter.setTrap(func(int) bool { // between the read of the relink and its write
		if len(s.witness.Nodes(s.path)) == 0 {
			return false
		}
		<-acquired
		_, err := s.witness.Set(h.Node(), []byte("__REVOKE__"), -1)
		return assert.NoError(t, err)
	})
	h = s.hold(a.mutex().Lock)
	close(acquired)
	s.witness.WaitUntilRelinked(h.Node())
	testkit.Receive(t, h.Revoked())
	entry := s.readQueue(a)[0]
	require.True(t, entry.Revoked)
	require.Equal(t, h.Token(), entry.Token)
	s.unlock(h)
}

func TestRelinkRefusesAWriteThatIsBasedOnTheOriginal(t *testing.T) {
	s := beginWithExistingPath(t)
	h := s.hold(s.client().mutex().Lock)
	s.witness.WaitUntilRelinked(h.Node())
	_, err := s.witness.Set(h.Node(), nil, 0)
	require.ErrorIs(t, err, zk.ErrBadVersion)
}

func TestRelinkWithALostReplyCostsNoHold(t *testing.T) {
	s := beginWithExistingPath(t)
	a := s.client()
	lost := a.link.LoseReply(zktest.SetData)
	h := s.hold(a.mutex().Lock)
	testkit.Receive(t, lost)
	s.witness.WaitUntilRelinked(h.Node())
	waiter := s.enqueue(s.client().mutex().Lock)
	waiter.Waits(t)
	require.Equal(t, h.Token(), s.readQueue(a)[0].Token)
	s.unlock(h)
	s.unlock(waiter.Succeeds(t))
}

func TestJobStartTimeIsThatOfTheOriginalZnode(t *testing.T) {
	s := beginWithExistingPath(t)
	a := s.client()
	h := s.hold(a.mutex().Lock)
	job := once.New(a.Session, s.path, forever)
	call := enqueue(s.ctx, s, func(ctx context.Context) (struct{}, error) { return struct{}{}, job.Do(ctx, succeed) })
	waiting := s.readQueue(a)[1]
	s.witness.WaitUntilRelinked(path.Join(s.path, waiting.Node))
	s.unlock(h)
	call.Succeeds(t)
	require.True(t, waiting.Since.Equal(must(s.ctx, t, job.Last).Started))
}

func TestRegisterNeedsNoDeletePermission(t *testing.T) {
	s := begin(t)
	s.create(s.path, zk.WorldACL(zk.PermRead|zk.PermCreate)...)
	_, err := s.client().znode(s.sub(0)).Register(s.ctx, []byte("data"))
	require.NoError(t, err)
	require.Equal(t, "data", s.dataAt(s.sub(0)))
}
