package integration

import (
	"context"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/recipes/shards"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
	"github.com/zkrecipes/zkrecipes/znode"
)

func TestShardsSpreadEvenlyAndOnlyAFairShareMoves(t *testing.T) {
	f := begin(t).fleet(60)
	var all []*instance
	for size := 1; size <= 4; size++ {
		all = append(all, f.add(f.client(), untilTold))
		require.Equal(t, 60/size, f.settle(all...))
	}
	for ; len(all) > 1; all = all[1:] { // each leaver is the leader
		all[0].leave()
		require.Equal(t, 60/len(all), f.settle(all[1:]...))
	}
	all[0].leave()
	require.Empty(t, f.nodes())
	f.awaitNothingLeft()
}

func TestInstancesBeyondTheShardsStandBy(t *testing.T) {
	f := begin(t).fleet(1)
	a := f.client()
	first := f.add(a, untilTold)
	f.settle(first)
	second := f.add(a, untilTold)
	f.witness.AwaitNodes(f.path+"/leader", 2)
	first.leave()
	require.Equal(t, 1, f.settle(second))
}

func TestAShardMovesOnlyAfterItsFunctionHasReturned(t *testing.T) {
	f := begin(t).fleet(2)
	told := make(chan error, 2)
	draining, finish := f.cancellable()
	slow := f.add(f.client(), func(ctx context.Context, shard int, h *recipes.Hold) error {
		told <- untilTold(ctx, shard, h)
		<-draining.Done()
		assert.NoError(t, h.Err())
		return io.EOF // too late to count
	})
	f.settle(slow)
	before := f.now()
	next := f.add(f.client(), untilTold)
	require.ErrorIs(t, testkit.Receive(t, told), shards.ErrMoved)
	f.witness.AwaitNodes(f.path+"/shards/1", 2)

	slow.stop()
	require.ErrorIs(t, testkit.Receive(t, told), context.Canceled)
	slow.run.Waits(t)
	require.Equal(t, before, f.now())
	require.Len(t, f.witness.Nodes(f.path+"/members"), 2)
	require.Len(t, f.witness.Nodes(f.path+"/leader"), 2)

	finish()
	slow.leave()
	f.settle(next)
}

func TestAShardIsAnOrdinaryMutexThatStaysHeldAfterNil(t *testing.T) {
	s := begin(t)
	a := s.client()
	outsider := s.hold(a.mutexAt(s.path + "/shards/0").Lock)
	holds := make(chan *recipes.Hold, 2)
	ctx, stop := context.WithCancelCause(s.ctx)
	run := start(ctx, func(ctx context.Context) error {
		return shards.New(s.client().Session, s.path+"/", 1).Run(ctx, func(_ context.Context, _ int, h *recipes.Hold) error {
			holds <- h
			return nil
		})
	})
	s.witness.AwaitNodes(s.path+"/shards/0", 2)
	require.Empty(t, holds)
	s.unlock(outsider)
	h := testkit.Receive(t, holds)
	run.Waits(t)
	require.NoError(t, h.Err())
	require.Empty(t, holds)

	stop(io.EOF)
	require.ErrorIs(t, run.Failure(t, context.Canceled), io.EOF)
	require.ErrorIs(t, h.Err(), recipes.ErrNotHeld)
}

func TestAFunctionsErrorEndsItsInstance(t *testing.T) {
	f := begin(t).fleet(4)
	healthy := f.add(f.client(), untilTold)
	f.settle(healthy)
	broken := f.add(f.client(), func(ctx context.Context, shard int, h *recipes.Hold) error {
		if shard == 3 {
			return recipes.ErrLost // of some other lock
		}
		return untilTold(ctx, shard, h)
	})
	require.ErrorContains(t, broken.run.Failure(t, recipes.ErrLost), "shard 3")
	f.settle(healthy)
	require.Len(t, f.witness.Nodes(f.path+"/members"), 1)
}

func TestALostShardIsTakenAgainThoughAGuardedWriteFoundOutFirst(t *testing.T) {
	f := begin(t).fleet(1)
	a := f.client()
	var calls atomic.Int32
	in := f.add(a, func(ctx context.Context, shard int, h *recipes.Hold) error {
		if calls.Add(1) > 1 {
			return untilTold(ctx, shard, h)
		}
		assert.NoError(t, f.witness.Delete(h.Node(), -1))
		err := znode.Commit(ctx, a.Session, znode.Held(h), znode.Set(testkit.Path(t), nil))
		assert.ErrorIs(t, err, recipes.ErrLost)
		return err
	})
	testkit.Until(t, "the shard is worked again", func() bool { return calls.Load() == 2 })
	in.leave()
}

func TestShardsSettleAgainAfterAnExpiryOrAnOutage(t *testing.T) {
	f := begin(t).fleet(12)
	a := f.add(f.client(session.WithTimeout(3*time.Second)), untilTold)
	f.settle(a)
	b, c := f.add(f.client(), untilTold), f.add(f.client(), untilTold)
	f.settle(a, b, c)

	a.link.Drop() // the leader
	f.settle(b, c)
	a.link.Heal()
	f.settle(a, b, c)

	b.expire()
	f.settle(a, b, c)
	for _, in := range []*instance{a, b, c} {
		in.leave()
	}
	f.awaitNothingLeft()
}

func TestShardsGoOnWhenTheirLeaderIsRevokedOrReleased(t *testing.T) {
	f := begin(t).fleet(6)
	operator := f.client()
	all := []*instance{f.add(f.client(), untilTold)}
	f.settle(all...)
	election := leader.New(operator.Session, f.path+"/leader")
	for _, depose := range []func(context.Context, *session.Session, string, string) error{inspect.Revoke, inspect.Release} {
		old := must(f.ctx, t, election.Leader)
		require.NoError(t, depose(f.ctx, operator.Session, f.path+"/leader", old.Node))
		testkit.Until(t, "there is a new term", func() bool {
			now, err := election.Leader(f.ctx)
			return err == nil && now.Token > old.Token
		})
		all = append(all, f.add(f.client(), untilTold))
		require.Equal(t, 6/len(all), f.settle(all...))
	}
}

func TestALeaderThatLearnsOfItsLossFromItsOwnPlanCampaignsAgain(t *testing.T) {
	f := begin(t).fleet(2)
	a := f.client()
	var deleted atomic.Bool
	// The write after the candidate's create is the plan, and a node that young does not watch itself.
	a.meter.setTrap(func(int) bool {
		_, _ = f.witness.Sync("/")
		candidates, _, _ := f.witness.Children(f.path + "/leader") // none until the path exists
		deleted.Store(len(candidates) > 0 && f.witness.Delete(f.path+"/leader/"+candidates[0], -1) == nil)
		return deleted.Load()
	})
	in := f.add(a, untilTold)
	f.settle(in)
	require.True(t, deleted.Load())
	in.leave()
}

func TestANewcomerWithAnotherCountIsTurnedAwayUnnoticed(t *testing.T) {
	f := begin(t).fleet(4)
	in := f.add(f.client(session.WithID("old")), untilTold)
	f.settle(in)
	before := f.stat(f.path + "/members").Cversion
	err := shards.New(f.client().Session, f.path, 8).Run(f.ctx, untilTold)
	require.ErrorIs(t, err, shards.ErrMismatch)
	require.ErrorContains(t, err, `this one has 8, and "old" has "4"`)
	require.Equal(t, before, f.stat(f.path+"/members").Cversion)
	require.Zero(t, f.settle(in))
}

func TestAnInstanceThatReturnsToAnotherCountStops(t *testing.T) {
	s := begin(t)
	four, eight := s.fleet(4), s.fleet(8)
	old := four.add(s.client(), untilTold)
	four.settle(old)
	old.disconnect()
	require.NoError(t, old.link.Expire())
	s.awaitNodes(0)
	next := eight.add(s.client(), untilTold)
	eight.settle(next)
	old.link.Heal()
	old.run.Fails(t, shards.ErrMismatch)
	require.Zero(t, eight.settle(next))
}

func TestShardsWaitForTheFirstConnectionAndEndWithTheSession(t *testing.T) {
	f := begin(t).fleet(2)
	a := f.unconnected((*zktest.Link).Refuse, session.WithTimeout(2*time.Second))
	in := f.add(a, untilTold)
	in.run.Waits(t)
	refused(f.ctx, t, a.mutex().TryLock, recipes.ErrUnavailable) // so a whole timeout has passed
	a.link.Heal()
	f.settle(in)
	require.NoError(t, a.Close())
	in.run.Fails(t, recipes.ErrClosed)
	require.Empty(t, f.nodes())
}

func TestAnInstanceWithMoreShardsThanItsSessionHoldsWaitsAWhileForPeers(t *testing.T) {
	f := begin(t).fleet(20)
	// That is room for about 17 nodes with this test's paths.
	first := f.add(f.client(session.WithServerBuffer(4096), session.WithTimeout(2*time.Second)), untilTold)
	testkit.Until(t, "over half are worked", func() bool { return len(f.now()) > f.n/2 })
	first.run.Waits(t)
	require.Less(t, len(f.now()), f.n)
	second := f.add(f.client(), untilTold)
	f.settle(first, second)
	second.leave()
	require.ErrorContains(t, first.run.Failure(t, recipes.ErrLimit), "jute.maxbuffer")
}

func TestShardsRefuseBadInput(t *testing.T) {
	s := begin(t)
	a := s.client()
	for _, n := range []int{-1, 0, shards.MaxShards + 1} {
		require.ErrorIs(t, shards.New(a.Session, s.path, n).Run(s.ctx, untilTold), recipes.ErrInvalidArgument)
	}
	require.ErrorIs(t, shards.New(a.Session, s.path, 1).Run(s.ctx, nil), recipes.ErrInvalidArgument)
	for _, path := range []string{"", "mail", s.path + " "} {
		require.ErrorIs(t, shards.New(a.Session, path, 1).Run(s.ctx, untilTold), recipes.ErrInvalidPath)
	}
	require.Nil(t, s.stat(s.path))

	must(s.ctx, t, leader.New(a.Session, s.path+"/leader").Campaign)
	require.ErrorContains(t, shards.New(a.Session, s.path, 1).Run(s.ctx, untilTold), "no plan")
}

func TestGroupAndShardsImportOnlyPublicPackages(t *testing.T) {
	t.Parallel()
	imported := goList(t, "-f", `{{join .Imports " "}}`, module+"/recipes/group", module+"/recipes/shards")
	require.Contains(t, imported, module+"/znode")
	for _, pkg := range imported {
		require.NotContains(t, pkg, "/internal")
	}
}
