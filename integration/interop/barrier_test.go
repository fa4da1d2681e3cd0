package interop

import (
	"context"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes/barrier"
)

type anyBarrier interface {
	Set(context.Context) error
	Remove(context.Context) error
	Wait(context.Context) error
}

// curatorsBarrier is the DistributedBarrier at this path.
type curatorsBarrier string

func (b curatorsBarrier) Set(ctx context.Context) error    { return b.do(ctx, "set-barrier") }
func (b curatorsBarrier) Remove(ctx context.Context) error { return b.do(ctx, "remove-barrier") }
func (b curatorsBarrier) Wait(ctx context.Context) error   { return b.do(ctx, "await-barrier") }

func (b curatorsBarrier) do(ctx context.Context, verb string) error {
	_, err := curator.call(ctx, verb, string(b))
	return err
}

func (s scene) start(call func() error) *testkit.Pending[struct{}] {
	return testkit.Go(s.ctx, func(context.Context) (struct{}, error) { return struct{}{}, call() })
}

func TestBarrierHoldsBothSidesBack(t *testing.T) {
	for name, setter := range map[string]int{"we set, they remove": 0, "they set, we remove": 1} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			sides := []anyBarrier{barrier.New(testkit.Open(t, connect), s.path), curatorsBarrier(s.path)}
			require.NoError(t, sides[setter].Set(s.ctx))
			var waiters []*testkit.Pending[struct{}]
			for _, side := range sides {
				waiter := s.start(func() error { return side.Wait(s.ctx) })
				waiter.Waits(t)
				waiters = append(waiters, waiter)
			}
			require.NoError(t, sides[1-setter].Remove(s.ctx))
			for _, waiter := range waiters {
				waiter.Succeeds(t)
			}
		})
	}
}

func ourMember(of int) recipe {
	return func(t *testing.T, path string) contender {
		double := barrier.NewDouble(testkit.Open(t, connect), path, of)
		return func(ctx context.Context) (release, error) {
			member, err := double.Enter(ctx)
			return func() error { return member.Leave(ctx) }, err
		}
	}
}

func TestDoubleBarrierStartsAndFinishesTogether(t *testing.T) {
	const n = 3
	ours, theirs := ourMember(n), curator.recipe("DistributedDoubleBarrier", strconv.Itoa(n))
	// Members enter and leave in this order.
	for name, group := range map[string][n]recipe{
		"we are last":            {theirs, theirs, ours},
		"they are last":          {ours, ours, theirs},
		"we are in the middle":   {theirs, ours, theirs},
		"they are in the middle": {ours, theirs, ours},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			var members []contender
			for _, member := range group {
				members = append(members, member(t, s.path))
			}
			// Each round must leave the path fit for the next. Curator leaves by the order
			// of names, which every round draws anew.
			for range 3 {
				s.leaveTogether(s.enterTogether(members))
				require.Empty(t, s.Nodes(s.path))
			}
		})
	}
}

func (s scene) enterTogether(members []contender) []release {
	s.t.Helper()
	var early []*testkit.Pending[release]
	for i, member := range members[:len(members)-1] {
		early = append(early, s.queue(member, s.path, i+1))
	}
	for _, entry := range early {
		entry.Waits(s.t)
	}
	last := s.take(members[len(members)-1])
	var leaves []release
	for _, entry := range early {
		leaves = append(leaves, entry.Succeeds(s.t))
	}
	return append(leaves, last)
}

func (s scene) leaveTogether(leaves []release) {
	s.t.Helper()
	var early []*testkit.Pending[struct{}]
	for _, leave := range leaves[:len(leaves)-1] {
		early = append(early, s.start(leave))
	}
	for _, exit := range early {
		exit.Waits(s.t)
	}
	require.NoError(s.t, leaves[len(leaves)-1]())
	for _, exit := range early {
		exit.Succeeds(s.t)
	}
}
