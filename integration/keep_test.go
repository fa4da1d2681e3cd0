package integration

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/internal/wire"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/recipes/rwlock"
	"github.com/zkrecipes/zkrecipes/session"
)

var keepForGood = recipes.WithKeep(time.Hour)

func TestAKeptLockIsGrantedInMemoryWithRisingTokens(t *testing.T) {
	s := beginInOldPath(t)
	a := s.countingClient()
	m := a.mutex(keepForGood)
	s.unlock(s.hold(m.Lock))
	a.forget()
	var last int64
	for i := range 300 {
		h := s.hold([]lockFunc{m.Lock, m.TryLock}[i%2])
		require.Greater(t, h.Token(), last)
		refused(s.ctx, t, m.TryLock, recipes.ErrBusy)
		last = h.Token()
		s.unlock(h)
	}
	require.LessOrEqual(t, a.changes(wire.OpCreate), 3, "a second node after 256 turns, and a try beside the last of them")
	require.Len(t, s.nodes(), 1)
	a.Close()
	require.Empty(t, s.nodes())
}

func TestAKeptNodeGoesWhenItsTimeIsUp(t *testing.T) {
	s := begin(t)
	s.unlock(s.hold(s.client().mutex(recipes.WithKeep(100 * time.Millisecond)).Lock))
	s.awaitNothingLeft()
}

func TestAKeptNodeGivesWayToEveryKindOfRival(t *testing.T) {
	s := begin(t)
	a, b := s.client(), s.client()
	kept := rwlock.New(a.Session, s.path, keepForGood)
	for _, keep := range []lockFunc{kept.Lock, kept.RLock} {
		for _, rival := range []lockFunc{b.rw().Lock, b.rw().TryLock, a.rw().Lock, a.rw().TryLock} {
			s.unlock(s.hold(keep))
			require.Len(t, s.nodes(), 1)
			s.unlock(s.hold(rival))
		}
	}
	s.unlock(s.hold(kept.RLock), s.hold(b.rw().RLock))
	require.Len(t, s.nodes(), 1, "another reader is no rival")

	h := s.hold(kept.RLock)
	refused(s.ctx, t, b.rw().TryLock, recipes.ErrBusy)
	s.unlock(h)
}

func TestABusyKeeperCannotStarveARival(t *testing.T) {
	s := begin(t)
	m := s.client().mutex(keepForGood)
	busy, stop := s.cancellable()
	keeper := testkit.Go(busy, func(ctx context.Context) (*recipes.Hold, error) {
		for {
			if err := m.Do(ctx, func(context.Context, *recipes.Hold) error { return nil }); err != nil {
				return nil, err
			}
		}
	})
	rival := s.client().mutex()
	for range 10 {
		s.unlock(s.hold(rival.Lock))
	}
	stop()
	keeper.Fails(t, context.Canceled)
}

func TestAKeptNodeIsNotGrantedInTheDarkNorOnceDeleted(t *testing.T) {
	s := begin(t)
	a := s.client()
	m := a.mutex(keepForGood)
	s.unlock(s.hold(m.Lock))
	a.disconnect()
	pending := testkit.Go(s.ctx, m.Lock)
	pending.Waits(t)
	a.link.Heal()
	first := pending.Succeeds(t)
	s.unlock(first)

	s.delete(first.Node())
	must(s.ctx, t, a.znode(s.path).Children) // the event comes before the answer
	require.NotEqual(t, first.Node(), s.hold(m.Lock).Node())
}

func TestKeptNodesLeaveRoomForThoseThatAreNeeded(t *testing.T) {
	s := begin(t)
	a := s.client(session.WithServerBuffer(8192))
	for i := range 100 {
		s.unlock(s.hold(mutex.New(a.Session, s.sub(i), keepForGood).Lock))
	}
	require.NotEmpty(t, s.nodes())
}

func TestOnlyLocksCanBeKept(t *testing.T) {
	s := begin(t)
	refused(s.ctx, t, s.client().election(keepForGood).Campaign, recipes.ErrInvalidArgument)
}

func TestCachedLockIsContendedByALaterCallOfItsOwnSession(t *testing.T) {
	s := begin(t)
	m := s.client().mutex(keepForGood)
	h := s.hold(m.Lock)
	contended := s.listen(h.Contended())
	contended.Waits(t)
	waiter := testkit.Go(s.ctx, m.Lock)
	contended.Succeeds(t)
	s.unlock(h)
	s.unlock(waiter.Succeeds(t))
}
