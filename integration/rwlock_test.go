package integration

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/zktest"
)

func TestReadersHoldTogetherButNeverPassAWriter(t *testing.T) {
	s := begin(t)
	a, b := s.client().rw(), s.client().rw()
	first, second := s.hold(a.RLock), s.hold(b.TryRLock)
	refused(s.ctx, t, b.TryLock, recipes.ErrBusy)
	writer := s.enqueue(s.client().rw().Lock)
	refused(s.ctx, t, b.TryRLock, recipes.ErrBusy)

	s.unlock(second) // the one that the writer watches
	writer.Waits(t)
	s.unlock(first)
	s.unlock(writer.Succeeds(t))
}

func TestNestedReadNeverQueuesBehindAWriter(t *testing.T) {
	s := begin(t)
	l := s.client().rw()
	outer := s.hold(l.RLock)
	writer := s.enqueue(s.client().rw().Lock)
	inner := must(outer.Context(), t, l.RLock)
	s.unlock(outer)
	writer.Waits(t)
	s.unlock(inner)
	s.unlock(writer.Succeeds(t))
}

func TestNoReaderMayWriteNotEvenInsideAWrite(t *testing.T) {
	s := begin(t)
	a := s.client()
	read := s.hold(a.rw().RLock)
	for _, lock := range []lockFunc{a.rw().Lock, a.rw().TryLock, a.mutex().Lock} {
		refused(read.Context(), t, lock, recipes.ErrUpgrade)
	}
	s.unlock(read)

	write := s.hold(a.rw().Lock)
	read = must(write.Context(), t, a.rw().RLock)
	refused(read.Context(), t, a.rw().Lock, recipes.ErrUpgrade)
	s.unlock(write)
	refused(read.Context(), t, a.rw().Lock, recipes.ErrUpgrade)
	s.unlock(read)
	s.awaitNothingLeft()
}

// downgrade turns a write hold of c into a read hold.
func (c *client) downgrade(write *recipes.Hold) *recipes.Hold {
	c.scene.t.Helper()
	read := must(write.Context(), c.scene.t, c.rw().RLock)
	c.scene.unlock(write)
	return read
}

func TestDowngradeLetsInReadersAndNoWriter(t *testing.T) {
	t.Parallel()
	for name, losses := range map[string]int{"plainly": 0, "with its reply lost": 1, "with its reply lost twice": 2} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			a := s.client()
			write := s.hold(a.rw().Lock)
			reader := s.enqueue(s.client().rw().RLock)
			writer := s.enqueue(s.client().rw().Lock)
			for range losses {
				a.link.LoseReply(zktest.Create)
			}

			read := a.downgrade(write)
			s.unlock(reader.Succeeds(t))
			testkit.Until(t, "the replies are lost and the read node is known", func() bool {
				return len(a.meter.read().reconnects) >= losses && s.stat(read.Node()) != nil
			})
			writer.Waits(t)
			require.Equal(t, write.Token(), read.Token())
			require.Len(t, s.nodes(), 2)

			s.unlock(read)
			s.unlock(writer.Succeeds(t))
			s.awaitNothingLeft()
		})
	}
}

func TestWriterRightBehindADowngradeGoesOnWaiting(t *testing.T) {
	s := begin(t)
	a := s.client()
	write := s.hold(a.rw().Lock)
	writer := s.enqueue(s.client().rw().Lock)
	read := a.downgrade(write)
	writer.Waits(t)

	s.delete(read.Node())
	s.awaitEnd(read.Context(), recipes.ErrLost)
	s.unlock(writer.Succeeds(t))
}

func TestUnlockDuringADowngradeLeavesNothing(t *testing.T) {
	s := begin(t)
	a := s.client()
	write := s.hold(a.rw().Lock)
	a.disconnect()
	s.unlock(a.downgrade(write))
	a.link.Heal()
	s.awaitNothingLeft()
}

func TestMutexCannotDowngrade(t *testing.T) {
	s := begin(t)
	a := s.client()
	read := a.downgrade(s.hold(a.mutex().Lock))
	refused(s.ctx, t, s.client().rw().TryRLock, recipes.ErrBusy)
	s.unlock(read)
	s.awaitNothingLeft()
}
