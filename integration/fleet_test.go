package integration

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/stretchr/testify/assert"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/shards"
)

type shardFunc = func(context.Context, int, *recipes.Hold) error

// fleet is the instances on a scene's path, and who works which shard.
type fleet struct {
	*scene
	n int

	mu     sync.Mutex
	shifts map[int]shift
	starts int
}

// shift is one call of an instance's function.
type shift struct {
	*instance
	hold *recipes.Hold
}

type instance struct {
	*client
	stop context.CancelFunc
	run  *testkit.Pending[any]
}

func (s *scene) fleet(n int) *fleet { return &fleet{scene: s, n: n, shifts: map[int]shift{}} }

func untilTold(ctx context.Context, _ int, _ *recipes.Hold) error {
	<-ctx.Done()
	return context.Cause(ctx)
}

// add starts an instance. No shard may be given to it while another's hold on that is good.
func (f *fleet) add(c *client, work shardFunc) *instance {
	ctx, stop := f.cancellable()
	in := &instance{client: c, stop: stop}
	in.run = start(ctx, func(ctx context.Context) error {
		return shards.New(c.Session, f.path, f.n).Run(ctx, func(ctx context.Context, shard int, h *recipes.Hold) error {
			defer f.enter(shard, shift{in, h})()
			return work(ctx, shard, h)
		})
	})
	f.t.Cleanup(func() {
		stop()
		_, _ = in.run.Result() // those tests that care have looked
	})
	return in
}

func (f *fleet) enter(shard int, own shift) (exit func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if other, taken := f.shifts[shard]; taken {
		assert.Greater(f.t, own.hold.Token(), other.hold.Token())
		assert.NotSame(f.t, own.instance, other.instance, "shard %d runs twice in one instance", shard)
	}
	f.shifts[shard] = own
	f.starts++
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.shifts[shard] == own {
			assert.NotErrorIs(f.t, own.hold.Err(), recipes.ErrNotHeld, "shard %d was given up before its function returned", shard)
			delete(f.shifts, shard)
		}
	}
}

// settle waits until these instances work all shards evenly. It returns how many functions have started since the last time.
func (f *fleet) settle(instances ...*instance) (starts int) {
	f.t.Helper()
	testkit.Until(f.t, fmt.Sprint(len(instances), " instances share the shards"), func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		counts, total := make([]int, len(instances)), 0
		for _, shift := range f.shifts {
			if i := slices.Index(instances, shift.instance); i >= 0 && shift.hold.Err() == nil {
				counts[i]++
				total++
			}
		}
		starts, f.starts = starts+f.starts, 0
		return total == f.n && slices.Max(counts)-slices.Min(counts) <= 1
	})
	return starts
}

func (f *fleet) now() map[int]shift {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.shifts)
}

func (in *instance) leave() {
	in.scene.t.Helper()
	in.stop()
	in.run.Fails(in.scene.t, context.Canceled)
}
