package worker

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/group"
	"github.com/zkrecipes/zkrecipes/recipes/shards"
)

// shardCount gives each client two.
const shardCount = 8

// stay lasts long enough for faults to strike.
func (a *actor) stay() {
	for end := time.Now().Add(a.upTo(2 * Timeout)); time.Now().Before(end) && !a.shift.proving.Load(); {
		a.work()
	}
}

// belong leaves only once it has seen itself listed, so it hangs if the member does not return after a fault.
func (a *actor) belong() bool {
	g := group.New(a.session, Root+"/group")
	m, err := g.Join(context.Background())
	if !a.ok(err) {
		return false
	}
	a.stay()
	for members, err := range g.Watch(context.Background()) {
		a.ok(err, recipes.ErrUnavailable)
		if slices.ContainsFunc(members, func(info group.Info) bool { return info.Name == m.Name() }) {
			break
		}
	}
	return a.ok(m.Leave())
}

// shard runs an instance until a while after it has been given a shard.
func (a *actor) shard() bool {
	const path = Root + "/sharded"
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	var staying sync.WaitGroup
	defer staying.Wait()
	stopLater := sync.OnceFunc(func() {
		staying.Go(func() {
			a.stay()
			stop()
		})
	})
	err := shards.New(a.session, path, shardCount).Run(ctx, func(ctx context.Context, shard int, h *recipes.Hold) error {
		record := exclusive(fmt.Sprint(path, "/shards/", shard))
		record.Token = h.Token()
		defer a.track(h, record).release()
		stopLater()
		<-ctx.Done()
		return nil
	})
	a.ok(err, context.Canceled)
	return ctx.Err() != nil
}
