package integration

import (
	"slices"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// crowd is enough callers for their writes to gather.
const crowd = 24

// slowClient has writes in flight for long enough that others gather behind them.
func (s *scene) slowClient(options ...session.Option) *client {
	s.t.Helper()
	c := s.client(options...)
	c.link.Delay(30 * time.Millisecond)
	return c
}

func (c *client) requireBatched() {
	c.scene.t.Helper()
	require.Greater(c.scene.t, slices.Max(c.meter.read().batches), 1)
}

// holdAll takes n locks at once.
func (s *scene) holdAll(n int, lock func(i int) lockFunc) []*recipes.Hold {
	s.t.Helper()
	holds := make([]*recipes.Hold, n)
	require.NoError(s.t, burst(n, func(i int) (err error) {
		holds[i], err = lock(i)(s.ctx)
		return err
	}))
	return holds
}

// holdSubs takes the mutexes of the scene's first n subpaths at once.
func (c *client) holdSubs(n int) []*recipes.Hold {
	c.scene.t.Helper()
	return c.scene.holdAll(n, func(i int) lockFunc { return c.mutexAt(c.scene.sub(i)).Lock })
}

// requireOnly requires that each hold knows its node and token, and that there is no other node.
func (s *scene) requireOnly(holds []*recipes.Hold) {
	s.t.Helper()
	var nodes []string
	for _, h := range holds {
		nodes = append(nodes, h.Node())
	}
	require.ElementsMatch(s.t, nodes, s.nodes())
	for _, h := range holds {
		require.Equal(s.t, s.readFirstToken(h.Node()), h.Token())
	}
}

func (s *scene) unlockAll(holds []*recipes.Hold) {
	s.t.Helper()
	require.NoError(s.t, burst(len(holds), func(i int) error { return holds[i].Unlock() }))
	s.awaitNodes(0)
}

func TestLostRepliesToBatchesLeaveEachCallerItsOwnNode(t *testing.T) {
	t.Parallel()
	for name, every := range map[string]int{"old paths": 1, "old and new paths": 3, "new paths": crowd} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			for i := 0; i < crowd; i += every {
				s.create(s.sub(i))
			}
			a := s.slowClient()
			s.unlockAll(a.holdSubs(crowd)) // so that it knows the old paths, and the batch succeeds
			lost := make(chan (<-chan struct{}), 1)

			a.meter.beforeWrite(2, func() { lost <- a.link.LoseReply(zktest.Create) })
			holds := a.holdSubs(crowd)
			testkit.Receive(t, testkit.Receive(t, lost))
			s.requireOnly(holds)

			a.meter.beforeWrite(2, func() { lost <- a.link.LoseReply(zktest.Delete) })
			s.unlockAll(holds)
			testkit.Receive(t, testkit.Receive(t, lost))
		})
	}
}

func TestRefusedCreatesFailOnlyTheirOwnCallers(t *testing.T) {
	s := begin(t)
	forbidden := func(i int) bool { return i%4 == 1 }
	for i := range crowd {
		if forbidden(i) {
			s.create(s.sub(i), zk.WorldACL(zk.PermRead)...)
		} else if i%2 == 0 {
			s.create(s.sub(i))
		}
	}
	a := s.slowClient()
	holds := make([]*recipes.Hold, crowd)
	require.NoError(t, burst(crowd, func(i int) (err error) {
		holds[i], err = a.mutexAt(s.sub(i)).Lock(s.ctx)
		if forbidden(i) {
			assert.ErrorIs(t, err, recipes.ErrPermission)
			return nil
		}
		return err
	}))
	a.requireBatched()
	holds = slices.DeleteFunc(holds, func(h *recipes.Hold) bool { return h == nil })
	s.requireOnly(holds)
	s.unlockAll(holds)
}

func TestFailedDeletesFailOnlyTheirOwnCallers(t *testing.T) {
	s := begin(t)
	a := s.slowClient(session.WithTimeout(quiet))
	holds := a.holdSubs(crowd)
	for i := 0; i < crowd; i += 4 {
		s.delete(holds[i].Node())
		s.create(s.sub(i+1) + "/lodger") // refuses the delete of the path, which is nobody's failure
	}
	require.NoError(t, burst(crowd, func(i int) error {
		err := holds[i].Unlock()
		if i%4 == 0 {
			assert.ErrorIs(t, err, recipes.ErrLost)
			return nil
		}
		return err
	}))
	a.requireBatched()
	require.Empty(t, s.nodes())
}

func TestWritersOfOnePathNeverShareATransaction(t *testing.T) {
	s := begin(t)
	m := s.slowClient(session.WithStrictOrder()).mutex()
	tokens := map[int64]bool{}
	for _, turns := range s.turns(crowd, func(int) lockFunc { return m.Lock }) {
		tokens[turns[0]] = true
	}
	require.Len(t, tokens, crowd)
}

func TestBatchOfLargeNodesStaysUnderTheServersLimit(t *testing.T) {
	s := begin(t)
	a, data := s.slowClient(), recipes.WithData(make([]byte, 60<<10))
	s.unlockAll(s.holdAll(crowd, func(i int) lockFunc { return mutex.New(a.Session, s.sub(i), data).Lock }))
	a.requireUndisturbed()
}
