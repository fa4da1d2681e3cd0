package simulation

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/group"
	"github.com/zkrecipes/zkrecipes/recipes/shards"
)

// stayAndVisit has each client take part once for good, and again and again for a while.
func (w *world) stayAndVisit(takePart func(context.Context, actor)) {
	for _, c := range w.clients {
		a := w.actor(c)
		w.onDuty.Go(func() { takePart(w.duty, a) })
	}
	w.repeat(1, func(a actor) {
		ctx, cancel := context.WithTimeout(w.life, a.upTo(w.timeout))
		defer cancel()
		takePart(ctx, a)
	})
}

func castGroup(w *world) {
	const path = "/group"
	w.stayAndVisit(func(ctx context.Context, a actor) {
		c := a.beginPatiently(ctx, "Join")
		defer c.stop()
		m, err := group.New(a.Session, path).Join(ctx)
		if !c.succeeded(err) {
			return
		}
		<-ctx.Done()
		if err := m.Err(); err != nil && (w.gentle || w.duty.Err() != nil && !a.closed.Load()) {
			w.fail("%s is out of the group: %v", a.name, err)
		}
		a.checkUnlock(m.Leave())
	})
	follow(w, path, func(c *client) iter.Seq2[[]group.Info, error] { return group.New(c.Session, path).Watch(w.duty) },
		func(members []group.Info, _ error) bool {
			survivors := w.survivors()
			return len(members) == len(survivors) && !slices.ContainsFunc(survivors, func(c *client) bool {
				return !slices.ContainsFunc(members, func(m group.Info) bool { return m.ID == c.name })
			})
		})
}

func castShards(w *world) {
	const path = "/sharded"
	n := pick(w.dice, 1, 3, 8)
	var mu sync.Mutex
	working := map[*recipes.Hold]*client{}
	w.stayAndVisit(func(ctx context.Context, a actor) {
		c, slowness := a.beginPatiently(ctx, "Shards.Run"), pick(a.dice, 0, w.timeout/10)
		defer c.stop()
		c.explain(shards.New(a.Session, path, n).Run(ctx, func(ctx context.Context, shard int, h *recipes.Hold) error {
			defer a.enter(h.Context(), &grant{call: c, path: fmt.Sprint(path, "/shards/", shard), token: h.Token()})()
			mu.Lock()
			working[h] = a.client
			mu.Unlock()
			<-ctx.Done()
			time.Sleep(slowness)
			return context.Cause(ctx)
		}))
	})
	w.audit("the shards", func(actor) error {
		mu.Lock()
		defer mu.Unlock()
		maps.DeleteFunc(working, func(h *recipes.Hold, _ *client) bool { return h.Err() != nil })
		counts := map[*client]int{}
		for _, c := range working {
			counts[c]++
		}
		survivors := w.survivors()
		for _, c := range survivors {
			if over := counts[c] - n/len(survivors); len(working) != n || over < 0 || over > 1 {
				return fmt.Errorf("%d of %d are worked, and %s, one of %d instances, has %d", len(working), n, c.name, len(survivors), counts[c])
			}
		}
		return nil
	})
}
