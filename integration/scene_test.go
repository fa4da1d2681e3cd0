package integration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// scene is one test's path on an ensemble, and a witness to what happens there.
type scene struct {
	t       *testing.T
	ctx     context.Context
	on      *zktest.Ensemble
	path    string
	witness *testkit.Witness
}

// begin starts a parallel test on the shared ensemble.
func begin(t *testing.T) *scene {
	t.Parallel()
	return beginOn(t, ensemble)
}

var usedOldPathCount atomic.Int64

// beginInOldPath is begin in a persistent path with a creation time in 1970. No znode in it is relinked,
// so a test can count requests however long it takes.
func beginInOldPath(t *testing.T) *scene {
	s := begin(t)
	s.path = getOldPath(usedOldPathCount.Add(1) % oldPathCount)
	return s
}

// beginOn starts a test that runs by itself.
func beginOn(t *testing.T, on *zktest.Ensemble) *scene {
	ctx, cancel := context.WithTimeout(t.Context(), 2*testkit.Patience)
	t.Cleanup(cancel)
	return &scene{t, ctx, on, testkit.Path(t), testkit.NewTLSWitness(t, on.ConnectString(), tlsOf(on))}
}

// sub names the i-th of many paths under the scene's.
func (s *scene) sub(i int) string { return fmt.Sprint(s.path, "/", i) }

// cancellable returns a context that the test can end.
func (s *scene) cancellable() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(s.ctx)
	s.t.Cleanup(cancel)
	return ctx, cancel
}

// must requires a call to succeed.
func must[T any](ctx context.Context, t *testing.T, call func(context.Context) (T, error)) T {
	t.Helper()
	value, err := call(ctx)
	require.NoError(t, err)
	return value
}

// refused requires a call to fail with target.
func refused[T any](ctx context.Context, t *testing.T, call func(context.Context) (T, error), target error) {
	t.Helper()
	_ = refusal(ctx, t, call, target)
}

// refusal is refused, for a test that looks further at the error.
func refusal[T any](ctx context.Context, t *testing.T, call func(context.Context) (T, error), target error) error {
	t.Helper()
	_, err := call(ctx)
	require.ErrorIs(t, err, target)
	return err
}

// start runs a call that has no result in the background.
func start(ctx context.Context, call func(context.Context) error) *testkit.Pending[any] {
	return testkit.Go(ctx, func(ctx context.Context) (any, error) { return nil, call(ctx) })
}

type lockFunc = func(context.Context) (*recipes.Hold, error)

func (s *scene) hold(lock lockFunc) *recipes.Hold {
	s.t.Helper()
	return must(s.ctx, s.t, lock)
}

// enqueue starts a call, and returns once it has a node of its own.
func enqueue[T any](ctx context.Context, s *scene, call func(context.Context) (T, error)) *testkit.Pending[T] {
	s.t.Helper()
	before := len(s.nodes())
	pending := testkit.Go(ctx, call)
	s.awaitNodes(before + 1)
	return pending
}

func (s *scene) enqueue(lock lockFunc) *testkit.Pending[*recipes.Hold] {
	s.t.Helper()
	return enqueue(s.ctx, s, lock)
}

func (s *scene) unlock(holds ...*recipes.Hold) {
	s.t.Helper()
	for _, h := range holds {
		require.NoError(s.t, h.Unlock())
	}
}

// awaitEnd waits for a context to end, and requires this cause.
func (s *scene) awaitEnd(ctx context.Context, cause error) {
	s.t.Helper()
	testkit.Receive(s.t, ctx.Done())
	require.ErrorIs(s.t, context.Cause(ctx), cause)
}

// stat returns nil if there is no such node as of now.
func (s *scene) stat(path string) *zk.Stat {
	s.t.Helper()
	_, err := s.witness.Sync("/")
	require.NoError(s.t, err)
	exists, stat, err := s.witness.Exists(path)
	require.NoError(s.t, err)
	if !exists {
		return nil
	}
	return stat
}

// nodes returns the paths of all ephemeral nodes under the scene's, oldest first.
func (s *scene) nodes() (nodes []string) {
	s.t.Helper()
	born := map[string]int64{}
	var walk func(string)
	walk = func(path string) {
		// Backwards, so that a semaphore's gate is seen before the leases that follow it.
		for _, name := range slices.Backward(slices.Sorted(slices.Values(s.witness.Nodes(path)))) {
			child := path + "/" + name
			data, stat, err := s.witness.Get(child)
			if errors.Is(err, zk.ErrNoNode) {
				continue
			}
			require.NoError(s.t, err)
			if stat.EphemeralOwner != 0 {
				nodes, born[child] = append(nodes, child), order.Decode(data).FirstToken(stat.Czxid)
			} else if stat.NumChildren > 0 {
				walk(child)
			}
		}
	}
	walk(s.path)
	slices.SortStableFunc(nodes, func(a, b string) int { return int(born[a] - born[b]) })
	return nodes
}

// readFirstToken returns the token of a znode's first holder: from its czxid, or after a relink from its data.
func (s *scene) readFirstToken(node string) int64 {
	s.t.Helper()
	require.NotNil(s.t, s.stat(node))
	data, stat, err := s.witness.Get(node)
	require.NoError(s.t, err)
	return cmp.Or(order.Decode(data).Token, stat.Czxid*256)
}

func (s *scene) awaitNodes(n int) (nodes []string) {
	s.t.Helper()
	testkit.Until(s.t, fmt.Sprint("there are ", n, " nodes"), func() bool {
		nodes = s.nodes()
		return len(nodes) == n
	})
	return nodes
}

// awaitNothingLeft waits for the path itself to go. The reaper spares a persistent
// node, and a container that never had a child.
func (s *scene) awaitNothingLeft() {
	s.t.Helper()
	testkit.Until(s.t, "nothing is left of "+s.path, func() bool { return s.stat(s.path) == nil })
}

// awaitReaper returns when the reaper has had two more turns, and so has taken what it was about to.
func (s *scene) awaitReaper() {
	s.t.Helper()
	bait := *s
	bait.path = testkit.Path(s.t)
	election := leader.New(s.client().Session, bait.sub(0)+"/0")
	require.NoError(s.t, must(s.ctx, s.t, election.Campaign).Resign())
	bait.awaitNothingLeft()
}

// create makes a persistent node, and its missing parents open to all.
func (s *scene) create(path string, acl ...zk.ACL) {
	s.t.Helper()
	if acl == nil {
		acl = zk.WorldACL(zk.PermAll)
	}
	_, err := s.witness.Create(path, []byte("not ours"), 0, acl)
	if errors.Is(err, zk.ErrNoNode) {
		s.create(path[:strings.LastIndex(path, "/")])
		s.create(path, acl...)
		return
	}
	require.NoError(s.t, err)
}

// delete removes a node behind its owner's back.
func (s *scene) delete(path string) {
	s.t.Helper()
	require.NoError(s.t, s.witness.Delete(path, -1))
}

// awaitTime waits for the clock, where its passing is what a test is about.
func awaitTime(moment time.Time) { time.Sleep(time.Until(moment)) }
