package integration

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
)

func (s *scene) listen(signal <-chan struct{}) *testkit.Pending[any] {
	return start(testkit.Context(s.t), func(ctx context.Context) error {
		select {
		case <-signal:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

// revoke does what Curator's Revoker does.
func (s *scene) revoke(node string) {
	s.t.Helper()
	_, err := s.witness.Set(node, []byte("__REVOKE__"), -1)
	require.NoError(s.t, err)
}

func TestReaderIsContendedByAWriterAndNotByAReader(t *testing.T) {
	s := begin(t)
	a := s.client()
	h := s.hold(a.rw().RLock)
	contended := s.listen(h.Contended())
	other := s.hold(s.client().rw().RLock)
	contended.Waits(t)

	a.reset()
	writer := s.enqueue(s.client().rw().Lock)
	contended.Succeeds(t)
	testkit.Receive(t, other.Contended()) // asked for only after the writer came
	s.unlock(h, other)
	s.unlock(writer.Succeeds(t))
}

func TestSemaphoreHolderIsContendedOnlyWhenLeasesRunOut(t *testing.T) {
	s := begin(t)
	h, other := s.hold(leases(s.client().semaphore(2), 1)), s.client().semaphore(2)
	contended := s.listen(h.Contended())
	second := s.hold(leases(other, 1))
	contended.Waits(t)
	waiter := testkit.Go(s.ctx, leases(other, 1))
	contended.Succeeds(t)
	s.unlock(h, second)
	s.unlock(waiter.Succeeds(t))
}

func TestSignalsFollowADowngrade(t *testing.T) {
	s := begin(t)
	a := s.client()
	write := s.hold(a.rw().Lock)
	read := must(write.Context(), t, a.rw().RLock)
	contended, revoked := s.listen(read.Contended()), s.listen(read.Revoked())
	s.awaitWatchers(write.Node(), a)
	s.unlock(write)
	s.unlock(s.hold(s.client().rw().RLock))
	contended.Waits(t)

	writer := s.enqueue(s.client().rw().Lock)
	contended.Succeeds(t)
	s.revoke(read.Node())
	revoked.Succeeds(t)
	s.unlock(read)
	s.unlock(writer.Succeeds(t))
}

func TestRevocationIsOnlyARequest(t *testing.T) {
	s := begin(t)
	a := s.client()
	h := s.hold(a.mutex().Lock)
	revoked := s.listen(h.Revoked())
	waiter := s.enqueue(s.client().mutex().Lock)
	_, err := s.witness.Set(h.Node(), []byte("something else"), -1)
	require.NoError(t, err)
	revoked.Waits(t)

	a.disconnect()
	s.revoke(h.Node())
	a.link.Heal()
	revoked.Succeeds(t)
	waiter.Waits(t)
	s.unlock(h)
	s.unlock(waiter.Succeeds(t))
}

func TestTermHearsOfARevocationMadeBeforeItAsked(t *testing.T) {
	s := begin(t)
	term := must(s.ctx, t, s.client().election().Campaign)
	s.revoke(s.nodes()[0])
	testkit.Receive(t, term.Revoked())
	require.NoError(t, term.Resign())
}

func TestRevokingAnyLeaseReachesItsHolder(t *testing.T) {
	s := begin(t)
	sem := s.client().semaphore(2)
	for lease := range 2 {
		h := s.hold(leases(sem, 2))
		s.revoke(s.nodes()[lease])
		testkit.Receive(t, h.Revoked())
		s.unlock(h)
	}
}

func TestSignalsSayNothingAboutAHoldsEnd(t *testing.T) {
	s := begin(t)
	h := s.hold(s.client().mutex().Lock)
	contended, revoked := s.listen(h.Contended()), s.listen(h.Revoked())
	s.delete(h.Node())
	s.awaitEnd(h.Context(), recipes.ErrLost)
	contended.Waits(t)
	revoked.Waits(t)
}
