package interop

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
)

// scene is one parallel test's path, with the steps that tests take on it.
type scene struct {
	*testkit.Witness
	t    *testing.T
	ctx  context.Context
	path string
}

func newScene(t *testing.T) scene {
	t.Parallel()
	s := scene{testkit.NewWitness(t, connect), t, testkit.Context(t), testkit.Path(t)}
	// As a container, the root that all tests share could go while a peer builds on it.
	if _, err := s.Create("/test", nil, zk.FlagPersistent, zk.WorldACL(zk.PermAll)); !errors.Is(err, zk.ErrNodeExists) {
		require.NoError(t, err)
	}
	return s
}

func (s scene) take(c contender) release {
	s.t.Helper()
	letGo, err := c(s.ctx)
	require.NoError(s.t, err)
	return letGo
}

// queue starts c, and returns once path has that many nodes with c's.
func (s scene) queue(c contender, path string, nodes int) *testkit.Pending[release] {
	s.t.Helper()
	pending := testkit.Go(s.ctx, c)
	s.AwaitNodes(path, nodes)
	return pending
}

func (s scene) ask(p *peer, request ...string) []string {
	s.t.Helper()
	values, err := p.call(s.ctx, request...)
	require.NoError(s.t, err)
	return values
}

// moment is how long a waiter is given to pass a holder that it should wait for.
const moment = 200 * time.Millisecond

// overlap reports whether second gets in while first holds, given that long after its
// node shows on path. Either way both must get their turn, and leave no node.
func (s scene) overlap(path string, first, second contender, given time.Duration) (overlapped bool) {
	s.t.Helper()
	letGo := s.take(first)
	returned := make(chan struct{})
	next := s.queue(func(ctx context.Context) (release, error) {
		defer close(returned)
		return second(ctx)
	}, path, 2)
	select {
	case <-returned:
		overlapped = true
	case <-time.After(given):
	}
	require.NoError(s.t, letGo())
	require.NoError(s.t, next.Succeeds(s.t)())
	s.AwaitNodes(path, 0)
	return overlapped
}

// rival is a contender whose hold uses up some of a capacity.
type rival struct {
	contender
	weight int64
}

// contend has all rivals take their turns at once. A turn is counted from after its grant
// until before its release, so any excess is real. A deadlock ends with the scene's context.
func (s scene) contend(capacity int64, rivals ...rival) {
	s.t.Helper()
	const turns = 20
	var used atomic.Int64
	group, ctx := errgroup.WithContext(s.ctx)
	for _, r := range rivals {
		group.Go(func() error {
			for range turns {
				letGo, err := r.contender(ctx)
				if err != nil {
					return err
				}
				now := used.Add(r.weight)
				time.Sleep(2 * time.Millisecond)
				used.Add(-r.weight)
				if now > capacity {
					return fmt.Errorf("%d held at once, and the limit is %d", now, capacity)
				}
				if err := letGo(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(s.t, group.Wait())
}

// inBothOrders runs check once with our side first, and once with the peer's.
func inBothOrders(t *testing.T, name string, ours, theirs recipe, check func(s scene, first, second contender)) {
	for order, pair := range map[string][2]recipe{"we go first": {ours, theirs}, "they go first": {theirs, ours}} {
		t.Run(name+"/"+order, func(t *testing.T) {
			s := newScene(t)
			check(s, pair[0](t, s.path), pair[1](t, s.path))
		})
	}
}
