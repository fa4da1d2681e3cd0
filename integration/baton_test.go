package integration

import (
	"context"
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
)

// relayRace is a holder that has had to wait, and so will pass a baton, and a waiter that watches for it.
type relayRace struct {
	*scene
	holderClient *client
	holder       *recipes.Hold
	waiter       *countingClient
	next         *testkit.Pending[*recipes.Hold]
}

func (s *scene) relayRace() relayRace {
	first := s.hold(s.client().rw().Lock)
	a := s.client()
	second := s.enqueue(a.rw().Lock)
	s.unlock(first)
	r := relayRace{scene: s, holderClient: a, holder: second.Succeeds(s.t), waiter: s.countingClient()}
	r.next = s.enqueue(r.waiter.rw().Lock)
	r.waiter.awaitWatchOn(r.holder.Node())
	return r
}

func TestAWaiterListsOnlyBehindItsCreateAndHoldsByTheBaton(t *testing.T) {
	r := beginInOldPath(t).relayRace()
	r.unlock(r.holder)
	h := r.next.Succeeds(t)
	require.Zero(t, r.waiter.listings())
	require.Len(t, r.witness.Nodes(r.path), 1, "the baton is in no listing")
	r.unlock(h)
	r.awaitNodes(0)
}

func TestALeaderPassesTheBaton(t *testing.T) {
	s := beginInOldPath(t)
	first, b := must(s.ctx, t, s.client().election().Campaign), s.countingClient()
	node := s.nodes()[0]
	next := enqueue(s.ctx, s, b.election().Campaign)
	b.awaitWatchOn(node)
	require.NoError(t, first.Resign())
	next.Succeeds(t)
	require.Zero(t, b.listings())
}

func TestAWaiterThatGivesUpPassesNoBaton(t *testing.T) {
	r := beginInOldPath(t).relayRace()
	ctx, giveUp := r.cancellable()
	quitter, c := enqueue(ctx, r.scene, r.client().rw().Lock), r.countingClient()
	node := r.nodes()[2]
	last := r.enqueue(c.rw().Lock)
	c.awaitWatchOn(node)
	giveUp()
	quitter.Fails(t, context.Canceled)
	last.Waits(t)
	r.unlock(r.holder)
	r.unlock(r.next.Succeeds(t))
	last.Succeeds(t)
}

func TestADowngradePassesNoBaton(t *testing.T) {
	r := beginInOldPath(t).relayRace()
	reader := must(r.holder.Context(), t, r.holderClient.rw().RLock)
	r.unlock(r.holder)
	r.next.Waits(t)
	r.unlock(reader)
	r.next.Succeeds(t)
}

func TestABatonIsNoUseToAWaiterWhoseNodeWasDeleted(t *testing.T) {
	r := beginInOldPath(t).relayRace()
	r.delete(r.nodes()[1])
	r.unlock(r.holder)
	r.next.Fails(t, recipes.ErrLost)
}

func TestAfterAReconnectAWaiterListsAgain(t *testing.T) {
	r := beginInOldPath(t).relayRace()
	r.waiter.reset()
	r.unlock(r.holder)
	r.next.Succeeds(t)
	require.Equal(t, 1, r.waiter.listings())
}

func TestAHolderThatMayNotCreateItsBatonStillLetsGo(t *testing.T) {
	r := beginInOldPath(t).relayRace()
	_, err := r.witness.SetACL(r.path, zk.WorldACL(zk.PermAll&^zk.PermCreate), -1)
	require.NoError(t, err)
	r.unlock(r.holder)
	r.next.Succeeds(t)
}
