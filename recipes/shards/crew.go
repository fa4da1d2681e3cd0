package shards

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
)

// patienceForPeers is how many session timeouts an instance goes on with more shards than its session has
// room for. The first to start is given them all, and the others may be a moment behind.
const patienceForPeers = 3

// crew is the goroutines that work an instance's shards. Only one goroutine may call assign.
type crew struct {
	*instance
	stopRun context.CancelCauseFunc
	posts   map[int]*post
	running sync.WaitGroup
}

// post is the latest goroutine for a shard.
type post struct {
	stop  context.CancelCauseFunc
	moved bool
	done  chan struct{}
}

// assign starts and stops goroutines, and waits for none.
func (c *crew) assign(ctx context.Context, shards []int) {
	wanted := make([]bool, c.n)
	for _, shard := range shards {
		wanted[shard] = true
		if p := c.posts[shard]; p == nil || p.moved {
			c.posts[shard] = c.start(ctx, shard, p)
		}
	}
	for shard, p := range c.posts {
		if !wanted[shard] {
			p.moved = true
			p.stop(ErrMoved)
		}
	}
}

func (c *crew) start(ctx context.Context, shard int, previous *post) *post {
	ctx, stop := context.WithCancelCause(ctx)
	p := &post{stop: stop, done: make(chan struct{})}
	c.running.Go(func() {
		defer close(p.done)
		if previous != nil {
			<-previous.done // the mutex would not wait for a function whose hold is lost
		}
		if err := c.keep(ctx, shard); err != nil {
			c.fail(shard, err)
		}
	})
	return p
}

func (c *crew) fail(shard int, err error) { c.stopRun(fmt.Errorf("shard %d: %w", shard, err)) }

// keep takes a shard, and takes it again after each loss, until ctx ends.
func (c *crew) keep(ctx context.Context, shard int) error {
	lock := mutex.New(c.session, recipes.Path(c.path, "shards", strconv.Itoa(shard)))
	for fullSince := (time.Time{}); ctx.Err() == nil; pause(ctx, c.session.Timeout()/50) {
		err := lock.Do(ctx, func(ctx context.Context, h *recipes.Hold) error {
			c.serve(ctx, shard, h)
			return nil
		})
		switch {
		case err == nil || ctx.Err() != nil || errors.Is(err, recipes.ErrLost):
			fullSince = time.Time{}
		case !errors.Is(err, recipes.ErrLimit):
			return err
		case fullSince.IsZero():
			fullSince = time.Now()
		case time.Since(fullSince) > patienceForPeers*c.session.Timeout():
			return err
		}
	}
	return nil
}

// serve returns when the shard is to be unlocked.
func (c *crew) serve(ctx context.Context, shard int, h *recipes.Hold) {
	err := c.work(ctx, shard, h)
	if err == nil {
		<-ctx.Done()
		return
	}
	if ctx.Err() != nil && !errors.Is(context.Cause(ctx), recipes.ErrNotHeld) {
		return // it was told to stop, and not by an Unlock of its own
	}
	// A guarded write can meet a loss before the hold has heard of it. The Unlock finds out.
	ended := cmp.Or(h.Err(), h.Unlock())
	if !errors.Is(ended, recipes.ErrLost) {
		c.fail(shard, err)
	}
}
