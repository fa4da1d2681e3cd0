package integration

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
)

func TestCallersAreServedInOrderWithRunsOfReadersTogether(t *testing.T) {
	s := begin(t)
	held := []*recipes.Hold{s.hold(s.client().rw().Lock)}
	var queue []*testkit.Pending[*recipes.Hold]
	for _, mode := range "WRRWWR" {
		if l := s.client().rw(); mode == 'R' {
			queue = append(queue, s.enqueue(l.RLock))
		} else {
			queue = append(queue, s.enqueue(l.Lock))
		}
	}
	for _, run := range []int{1, 2, 1, 1, 1} {
		queue[0].Waits(t)
		token := held[len(held)-1].Token()
		s.unlock(held...)
		held = nil
		for _, next := range queue[:run] {
			held = append(held, next.Succeeds(t))
		}
		require.Greater(t, held[0].Token(), token)
		queue = queue[run:]
	}
	s.unlock(held...)
}

func TestWaiterWhoseBlockerGivesUpWaitsForTheNext(t *testing.T) {
	s := begin(t)
	h := s.hold(s.client().mutex().Lock)
	ctx, cancel := s.cancellable()
	quitter := enqueue(ctx, s, s.client().mutex().Lock)
	last := s.enqueue(s.client().mutex().Lock)
	cancel()
	quitter.Fails(t, context.Canceled)
	s.awaitNodes(2)
	last.Waits(t)
	s.unlock(h)
	s.unlock(last.Succeeds(t))
}

func TestLateCallerCannotRideItsSessionsNodePastARival(t *testing.T) {
	s := begin(t)
	a := s.client()
	h := s.hold(a.mutex().Lock)
	rival := s.enqueue(s.client().mutex().Lock)
	rival.Waits(t)
	late := s.enqueue(a.mutex().Lock)
	s.unlock(h)
	h = rival.Succeeds(t)
	late.Waits(t)
	s.unlock(h)
	s.unlock(late.Succeeds(t))
}
