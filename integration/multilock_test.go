package integration

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/multilock"
	"github.com/zkrecipes/zkrecipes/recipes/rwlock"
	"github.com/zkrecipes/zkrecipes/session"
)

// multi is the lock over the mutexes at these subpaths.
func (c *client) multi(subs ...int) *multilock.MultiLock {
	var members []multilock.Member
	for _, i := range subs {
		members = append(members, multilock.Exclusive(c.scene.sub(i)))
	}
	return multilock.New(c.Session, members)
}

// blockedMulti returns a hold on the second of two locks, and a call of c that has the first.
func (c *client) blockedMulti(ctx context.Context) (*recipes.Hold, *testkit.Pending[*multilock.Hold]) {
	s := c.scene
	s.t.Helper()
	blocker := s.hold(s.client().mutexAt(s.sub(2)).Lock)
	waiter := testkit.Go(ctx, c.multi(2, 1).Lock)
	s.awaitNodes(3)
	return blocker, waiter
}

func TestOppositeTransfersDoNotDeadlock(t *testing.T) {
	s := begin(t)
	transfers := []*multilock.MultiLock{s.client().multi(1, 2), s.client().multi(2, 1)}
	var inside atomic.Int64
	require.NoError(t, burst(6, func(i int) (err error) {
		for round := 0; round < 10 && err == nil; round++ {
			err = transfers[i%2].Do(s.ctx, func(context.Context, *multilock.Hold) error {
				defer inside.Add(-1)
				assert.EqualValues(t, 1, inside.Add(1))
				return nil
			})
		}
		return err
	}))
	s.awaitNothingLeft()
}

func TestMembersAreOrdinaryLocksInTheStrongestModeAskedFor(t *testing.T) {
	s := begin(t)
	a, b := s.client(), s.client()
	h := must(s.ctx, t, multilock.New(a.Session, []multilock.Member{
		multilock.Shared(s.sub(2)), multilock.Shared(s.sub(1)), multilock.Write(s.sub(1) + "/"),
	}).Lock)
	nodes := s.nodes()
	require.Len(t, nodes, 2)
	byPath := slices.Sorted(slices.Values(nodes))
	require.Equal(t, []int64{s.readFirstToken(byPath[0]), s.readFirstToken(byPath[1]), 0},
		[]int64{h.Token(s.sub(1)), h.Token(s.sub(2) + "/"), h.Token(s.sub(3))})

	refused(s.ctx, t, rwlock.New(b.Session, s.sub(1)).TryRLock, recipes.ErrBusy)
	s.unlock(s.hold(rwlock.New(b.Session, s.sub(2)).TryRLock))
	refused(h.Context(), t, a.mutexAt(s.sub(2)).Lock, recipes.ErrUpgrade)
	s.unlock(must(h.Context(), t, a.mutexAt(s.sub(1)).TryLock))
	require.NoError(t, must(h.Context(), t, a.multi(1, 3).TryLock).Unlock())
	require.Equal(t, nodes, s.nodes())
	require.NoError(t, h.Unlock())
}

func TestMultiLockThatFailsHalfWayHoldsNone(t *testing.T) {
	s := begin(t)
	a := s.client()
	ctx, cancel := s.cancellable()
	blocker, waiter := a.blockedMulti(ctx)
	cancel()
	waiter.Fails(t, context.Canceled)
	s.awaitNodes(1)
	refused(s.ctx, t, a.multi(1, 2).TryLock, recipes.ErrBusy)
	require.Equal(t, []string{blocker.Node()}, s.nodes())
	s.unlock(blocker)
}

func TestMultiLockTakesAllAgainAfterExpiryHalfWay(t *testing.T) {
	s := begin(t)
	a := s.client()
	blocker, waiter := a.blockedMulti(s.ctx)
	a.expire()
	s.awaitNodes(3)
	s.unlock(blocker)
	h := waiter.Succeeds(t)
	require.Len(t, s.nodes(), 2)
	require.NoError(t, h.Unlock())
}

func TestMultiLockFailsIfAMemberIsLostWhileItWaits(t *testing.T) {
	s := begin(t)
	blocker, waiter := s.client().blockedMulti(s.ctx)
	s.delete(s.nodes()[1])
	require.NotErrorIs(t, waiter.Failure(t, recipes.ErrLost), context.Canceled)
	s.unlock(blocker)
	s.awaitNothingLeft()
}

func TestLossOfAnyMemberEndsAMultiLock(t *testing.T) {
	s := begin(t)
	l := s.client().multi(1, 2, 3)
	for member := range 3 {
		require.ErrorIs(t, l.Do(s.ctx, func(ctx context.Context, _ *multilock.Hold) error {
			s.delete(s.nodes()[member])
			s.awaitEnd(ctx, recipes.ErrLost)
			return nil
		}), recipes.ErrLost)
		require.Empty(t, s.nodes())
	}
}

func TestAMultilockTakesOneWriteAndGivesBackInOne(t *testing.T) {
	s := begin(t)
	s.create(s.path)
	a := s.countingClient()
	require.NoError(t, must(s.ctx, t, a.multi(0, 1, 2, 3, 4, 5).Lock).Unlock())
	require.Len(t, a.writes(), 2)
}

func TestAMultilockThatWaitsHoldsNothingAfterThatMember(t *testing.T) {
	s := begin(t)
	b := s.client()
	middle := s.hold(b.mutexAt(s.sub(1)).Lock)
	all := testkit.Go(s.ctx, s.client().multi(0, 1, 2).Lock)
	testkit.Until(t, "it waits", func() bool { return len(s.witness.Nodes(s.sub(1))) == 2 })
	s.unlock(must(middle.Context(), t, b.mutexAt(s.sub(2)).Lock))
	all.Waits(t)
	s.unlock(middle)
	require.NoError(t, all.Succeeds(t).Unlock())
}

func TestTryIsNotRefusedForAMemberThatABlockedMultilockGivesBack(t *testing.T) {
	s := begin(t)
	const rounds = 30
	holder, a := s.client(), s.client(session.WithTimeout(quiet))
	for i := 0; i < 3*rounds; i += 3 {
		h := s.hold(holder.mutexAt(s.sub(100 + i)).Lock)
		blocked := testkit.Go(s.ctx, a.multi(100+i, 102+i).TryLock)
		free := must(s.ctx, t, a.multi(101+i, 102+i).TryLock)
		blocked.Fails(t, recipes.ErrBusy)
		require.NoError(t, free.Unlock())

		// The same beside a multilock that waits, in another session.
		waiting := testkit.Go(s.ctx, s.client().multi(100+i, 102+i).Lock)
		s.unlock(s.hold(a.mutexAt(s.sub(102 + i)).TryLock))
		s.unlock(h)
		require.NoError(t, waiting.Succeeds(t).Unlock())
	}
}
