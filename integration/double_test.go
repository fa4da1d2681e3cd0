package integration

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/barrier"
	"github.com/zkrecipes/zkrecipes/zktest"
)

func (c *client) double(n int) *barrier.Double { return barrier.NewDouble(c.Session, c.scene.path, n) }

// enterPair takes two clients through a double barrier of two, the first waiting for the second.
func (s *scene) enterPair(a, b *client) (first, second *barrier.Member) {
	s.t.Helper()
	waiter := enqueue(s.ctx, s, a.double(2).Enter)
	waiter.Waits(s.t)
	second = must(s.ctx, s.t, b.double(2).Enter)
	return waiter.Succeeds(s.t), second
}

// leavePair requires that the first waits for the second, and that they leave nothing.
func (s *scene) leavePair(first, second *barrier.Member) {
	s.t.Helper()
	leaving := start(s.ctx, first.Leave)
	leaving.Waits(s.t)
	require.NoError(s.t, second.Leave(s.ctx))
	leaving.Succeeds(s.t)
	s.awaitNothingLeft()
}

func TestGroupStartsAndFinishesTogetherRoundAfterRound(t *testing.T) {
	s := begin(t)
	const members, rounds = 6, 10
	doubles := []*barrier.Double{s.client().double(members), s.client().double(members), s.client().double(members)}
	var came, worked [rounds]atomic.Int64
	require.NoError(t, burst(members, func(i int) error {
		for round := range rounds {
			came[round].Add(1)
			member, err := doubles[i%len(doubles)].Enter(s.ctx)
			if err != nil {
				return err
			}
			assert.EqualValues(t, members, came[round].Load(), "started early in round %d", round)
			worked[round].Add(1)
			if err := member.Leave(s.ctx); err != nil {
				return err
			}
			assert.EqualValues(t, members, worked[round].Load(), "finished early in round %d", round)
		}
		return nil
	}))
	s.awaitNothingLeft()
}

func TestMembersWhoGaveUpDoNotCount(t *testing.T) {
	s := begin(t)
	ctx, cancel := s.cancellable()
	a, b := enqueue(ctx, s, s.client().double(3).Enter), enqueue(ctx, s, s.client().double(3).Enter)
	cancel()
	a.Fails(t, context.Canceled)
	b.Fails(t, context.Canceled)
	s.awaitNodes(0)
	enqueue(s.ctx, s, s.client().double(3).Enter).Waits(t)
}

func TestLatecomerPassesWhileTheGroupIsInside(t *testing.T) {
	s := begin(t)
	first, second := s.enterPair(s.client(), s.client())
	leaving := start(s.ctx, first.Leave)
	s.awaitNodes(1)
	s.leavePair(must(s.ctx, t, s.client().double(3).Enter), second)
	leaving.Succeeds(t)
}

func TestGroupThatCrashedDoesNotOpenTheBarrierForTheNext(t *testing.T) {
	s := begin(t)
	a, b := s.client(), s.client()
	s.enterPair(a, b)
	for _, crashed := range []*client{a, b} {
		crashed.disconnect()
		require.NoError(t, crashed.link.Expire())
	}
	require.Equal(t, []string{"ready"}, s.witness.Nodes(s.path))
	s.leavePair(s.enterPair(s.client(), s.client()))
}

func TestLeaveDoesNotWaitForACrashedMember(t *testing.T) {
	s := begin(t)
	b := s.client()
	first, _ := s.enterPair(s.client(), b)
	leaving := start(s.ctx, first.Leave)
	leaving.Waits(t)
	b.expire()
	leaving.Succeeds(t)
	s.awaitNothingLeft()
}

func TestCancelledLeaveHasLeftAllTheSame(t *testing.T) {
	s := begin(t)
	first, second := s.enterPair(s.client(), s.client())
	ctx, cancel := s.cancellable()
	cancel()
	require.ErrorIs(t, first.Leave(ctx), context.Canceled)
	require.NoError(t, second.Leave(s.ctx))
	s.awaitNothingLeft()
}

func TestWaitingMemberEntersAgainAfterExpiryButNotAfterDeletion(t *testing.T) {
	s := begin(t)
	a := s.client()
	deleted := enqueue(s.ctx, s, a.double(2).Enter)
	s.delete(s.nodes()[0])
	deleted.Fails(t, recipes.ErrLost)

	expired := enqueue(s.ctx, s, a.double(2).Enter)
	a.expire()
	s.awaitNodes(1)
	expired.Waits(t)
	second := must(s.ctx, t, s.client().double(2).Enter)
	s.leavePair(expired.Succeeds(t), second)
}

func TestDoubleBarrierCountsEachMemberOnceThroughLostReplies(t *testing.T) {
	s := begin(t)
	a, b := s.client(), s.client()
	a.link.LoseReply(zktest.Create)
	a.link.LoseReply(zktest.List)
	lost := a.link.LoseReply(zktest.Delete)
	for range 3 { // the guess that the path is new, its node, and "ready"
		b.link.LoseReply(zktest.Create)
	}
	s.leavePair(s.enterPair(a, b))
	testkit.Receive(t, lost)
}

func TestLeaveAwaitsALatecomerWhoNeverCountsForTheNextRound(t *testing.T) {
	s := begin(t)
	a, b, c := s.client().double(3), s.client().double(3), s.client()
	enterAll := func() (members []*barrier.Member) {
		early := []*testkit.Pending[*barrier.Member]{enqueue(s.ctx, s, a.Enter), enqueue(s.ctx, s, b.Enter)}
		early[1].Waits(t)
		last := must(s.ctx, t, c.double(3).Enter)
		return []*barrier.Member{early[0].Succeeds(t), early[1].Succeeds(t), last}
	}
	members := enterAll()
	c.expire()
	leaving := []*testkit.Pending[any]{start(s.ctx, members[0].Leave)}
	s.awaitNodes(1)
	late := must(s.ctx, t, c.double(3).Enter)
	leaving = append(leaving, start(s.ctx, members[1].Leave))
	s.awaitNodes(1)
	leaving[0].Waits(t)
	leaving[1].Waits(t)

	s.leavePair(must(s.ctx, t, a.Enter), late) // it passes though only a latecomer is inside
	leaving[0].Succeeds(t)
	leaving[1].Succeeds(t)
	members = enterAll()
	require.NoError(t, burst(3, func(i int) error { return members[i].Leave(s.ctx) }))
	s.awaitNothingLeft()
}

func TestNothingStaysWhenEveryLeaveIsCancelledOrLost(t *testing.T) {
	s := begin(t)
	a, b := s.client(), s.client()
	ctx, cancel := s.cancellable()
	cancel()
	first, second := s.enterPair(a, b)
	require.ErrorIs(t, burst(2, func(i int) error { return []*barrier.Member{first, second}[i].Leave(ctx) }), context.Canceled)
	s.awaitNothingLeft()

	first, _ = s.enterPair(a, b)
	a.expire()
	b.expire()
	require.ErrorIs(t, first.Leave(s.ctx), recipes.ErrLost)
	s.awaitNothingLeft()
}

func TestNothingStaysWhenExpiredMembersLeaveAndClose(t *testing.T) {
	s := begin(t)
	for _, isContextEnded := range []bool{true, false} {
		clients := []*client{s.client(), s.client()}
		first, second := s.enterPair(clients[0], clients[1])
		for _, c := range clients {
			require.NoError(t, c.link.Expire())
		}
		for i, member := range []*barrier.Member{first, second} {
			s.awaitEnd(member.Context(), recipes.ErrLost)
			ctx := s.ctx
			if isContextEnded {
				ctx = member.Context()
			}
			require.ErrorIs(t, member.Leave(ctx), recipes.ErrLost)
			require.NoError(t, clients[i].Close())
		}
		s.awaitNothingLeft()
	}
}

// The delete of "ready" is delayed while other callers go through one round, or through two.
// The path is persistent, because its sequence counter restarts if the reaper deletes it meanwhile.
func TestDelayedLeaveDoesNotAffectALaterRound(t *testing.T) {
	s := begin(t)
	s.create(s.path)
	for completedRoundCount := range 2 {
		slow, other := s.client(), s.client()
		member := must(s.ctx, t, slow.double(1).Enter)
		isDelayed, resume := make(chan struct{}), make(chan struct{})
		writeCount := 0
		slow.meter.setTrap(func(int) bool {
			writeCount++
			if writeCount == 2 { // the first deletes the member
				close(isDelayed)
				<-resume
			}
			return writeCount == 2
		})
		leaving := start(s.ctx, member.Leave)
		testkit.Receive(t, isDelayed)
		for range completedRoundCount {
			require.NoError(t, must(s.ctx, t, other.double(1).Enter).Leave(s.ctx))
		}
		next := must(s.ctx, t, other.double(1).Enter)
		close(resume)
		leaving.Succeeds(t)
		members := []*barrier.Member{next, must(s.ctx, t, slow.double(3).Enter)} // it passes only as a latecomer
		require.NoError(t, burst(2, func(i int) error { return members[i].Leave(s.ctx) }))
		s.witness.AwaitNodes(s.path, 0)
	}
}

func TestLockUnderADoubleBarrierIsNoMember(t *testing.T) {
	s := begin(t)
	s.hold(s.client().mutexAt(s.sub(0)).Lock)
	enqueue(s.ctx, s, s.client().double(2).Enter).Waits(t)
}

func TestLockAtADoubleBarriersPathIsNotReenteredByItsMembers(t *testing.T) {
	s := begin(t)
	a, b := s.client(), s.client()
	first, second := s.enterPair(a, b)
	h := must(first.Context(), t, a.mutex().Lock)
	refused(second.Context(), t, b.mutex().TryLock, recipes.ErrBusy)
	s.unlock(h)
	s.leavePair(first, second)
}
