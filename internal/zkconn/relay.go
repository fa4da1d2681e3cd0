package zkconn

import (
	"cmp"
	"context"
	"errors"

	"github.com/zkrecipes/zkrecipes/internal/wire"
)

// Relay is the three watches of a waiter that may be handed a baton.
type Relay struct {
	watches             *watches
	baton, own, blocker *watch
}

// WatchRelay is WatchNode for blocker. In the same round trip it watches the caller's own node, and for the creation of baton.
func (c *Conn) WatchRelay(ctx context.Context, baton, own, blocker string) (*Relay, error) {
	for {
		link, release, err := c.makeRoom(ctx, wire.OpGetData, c.watches.relaySlots)
		if err != nil {
			return nil, err
		}
		r := &Relay{watches: &c.watches}
		// The blocker goes last: if it is still there, the baton is watched in time.
		awaits := []func() (int, error){
			c.ensureWatch(ctx, link, wire.OpExists, baton, &r.baton),
			c.ensureWatch(ctx, link, wire.OpExists, own, &r.own),
			c.ensureWatch(ctx, link, wire.OpGetData, blocker, &r.blocker),
		}
		size := 0
		for _, await := range awaits {
			size, err = await() // the others only save time
		}
		release(size)
		if err == nil && r.blocker.missing {
			err = ErrNoNode
		}
		if !errors.Is(err, ErrInterrupted) {
			return r, cmp.Or(c.Err(), err)
		}
	}
}

// ensureWatch is startWatch, unless the watch stands already. It lasts until ctx ends.
func (c *Conn) ensureWatch(ctx context.Context, link *Link, op wire.Op, path string, w **watch) (await func() (size int, _ error)) {
	standing := answer{watch: c.watches.find(watchKey{c.full(path), false})}
	answered := func() (answer, error) { return standing, nil }
	if standing.watch == nil {
		answered = c.startWatch(link, op, path)
	}
	return func() (int, error) {
		a, err := answered()
		if err == nil {
			*w = a.watch
			c.watches.use(ctx, a.watch)
		}
		return a.size(), err
	}
}

// Changed is closed when the blocker changes or goes.
func (r *Relay) Changed() <-chan struct{} { return r.blocker.fired }

// Passed reports whether the baton was created while the caller's own node stood unchanged. One
// connection must have carried both watches and the event, since only there are events in order.
func (r *Relay) Passed() bool {
	r.watches.mu.Lock()
	defer r.watches.mu.Unlock()
	if r.baton == nil || r.own == nil || r.own.missing || r.own.hasFired() {
		return false
	}
	return r.baton.event == wire.NodeCreated && r.baton.heardOn == r.baton.link && r.baton.heardOn == r.own.link
}
