package zkconn

import (
	"context"
	"errors"
	"slices"

	"github.com/go-zookeeper/zk"

	"github.com/zkrecipes/zkrecipes/internal/wire"
)

// WatchNode returns a channel that is closed when the node changes or goes, or ErrNoNode.
// Like every watch, it lasts until ctx ends, and does not tell of the session's end.
func (c *Conn) WatchNode(ctx context.Context, path string) (<-chan struct{}, error) {
	changed, _, err := c.WatchDeletion(ctx, path)
	return changed, err
}

// WatchDeletion is WatchNode, with a function that reports whether the node has gone.
func (c *Conn) WatchDeletion(ctx context.Context, path string) (changed <-chan struct{}, deleted func() bool, _ error) {
	w, err := c.watch(ctx, wire.OpGetData, path)
	if err != nil {
		return nil, nil, err
	} else if w.missing {
		return nil, nil, ErrNoNode
	}
	return w.fired, func() bool { return w.hasFired() && w.event == wire.NodeDeleted }, nil
}

// WatchData is WatchNode and then Get, mostly in one request. The count of children may be out of date.
func (c *Conn) WatchData(ctx context.Context, path string) ([]byte, Stat, <-chan struct{}, error) {
	w, err := c.watch(ctx, wire.OpGetData, path)
	switch {
	case err != nil:
		return nil, Stat{}, nil, err
	case w.missing:
		return nil, Stat{}, nil, ErrNoNode
	case w.stat != nil:
		return w.data, *w.stat, w.fired, nil
	}
	data, stat, err := c.Get(ctx, path)
	return data, stat, w.fired, err
}

// WatchExistence is WatchNode for a node that may not exist, and then tells of its creation.
func (c *Conn) WatchExistence(ctx context.Context, path string) (<-chan struct{}, error) {
	w, err := c.watch(ctx, wire.OpExists, path)
	if err != nil {
		return nil, err
	}
	return w.fired, nil
}

// WatchChildren lists a node in order of name, and returns a channel that is closed when the
// list is out of date. Callers share the list, and must not change it.
func (c *Conn) WatchChildren(ctx context.Context, path string) ([]string, <-chan struct{}, error) {
	w, err := c.watch(ctx, wire.OpGetChildren, path)
	if err != nil {
		return nil, nil, err
	}
	w.sorting.Do(func() { slices.Sort(w.children) })
	return w.children, w.fired, nil
}

// WatchPath is WatchChildren for a path that may not exist, and then has no children.
func (c *Conn) WatchPath(ctx context.Context, path string) ([]string, <-chan struct{}, error) {
	for {
		children, changed, err := c.WatchChildren(ctx, path)
		if !errors.Is(err, ErrNoNode) {
			return children, changed, err
		}
		w, err := c.watch(ctx, wire.OpExists, path)
		if err != nil {
			return nil, nil, err
		} else if w.missing {
			return nil, w.fired, nil
		}
	}
}

// WatchOwn calls notify, which must not block, when a node of the session's own changes or
// goes. It is upkeep, so it does not wait for the callers' reads. It returns ErrNoNode if the
// node has gone already.
func (c *Conn) WatchOwn(path string, notify func(deleted bool)) error {
	if w := c.watches.find(watchKey{c.full(path), false}); w != nil && !w.missing {
		c.watches.own(w, notify)
		return nil
	}
	c.watches.ownSlots <- struct{}{}
	defer func() { <-c.watches.ownSlots }()
	for {
		link, err := c.Connected(c.ctx)
		if err != nil {
			return c.Err()
		}
		a, err := c.setWatch(link, wire.OpExists, path)
		switch {
		case errors.Is(err, ErrInterrupted):
		case err != nil:
			return err
		case a.watch.missing:
			c.watches.release(a.watch, nil)
			return ErrNoNode
		default:
			c.watches.own(a.watch, notify)
			return nil
		}
	}
}

// watch returns the watch that op leaves on path, and sets it unless it stands already.
func (c *Conn) watch(ctx context.Context, op wire.Op, path string) (*watch, error) {
	full := c.full(path)
	w := c.watches.find(watchKey{full, op == wire.OpGetChildren})
	if w == nil {
		a, err := c.read(ctx, question{op, full, true}, func(link *Link) (answer, error) { return c.setWatch(link, op, path) })
		if err != nil {
			return nil, err
		}
		w = a.watch
	}
	c.watches.use(ctx, w)
	return w, nil
}

func (c *Conn) setWatch(link *Link, op wire.Op, path string) (answer, error) {
	return c.startWatch(link, op, path)()
}

// startWatch sends the request, and returns a function that must be called to await it. It
// records the watch as its reply arrives, and so before any event for it.
func (c *Conn) startWatch(link *Link, op wire.Op, path string) (await func() (answer, error)) {
	key := watchKey{c.full(path), op == wire.OpGetChildren}
	unprotect := c.watches.protect(key)
	var set *watch
	answered := make(chan wire.Reply, 1)
	link.socket.send(wire.Watch(op, key.full), func(reply wire.Reply) error {
		w := &watch{key: key, link: link.Number, missing: op == wire.OpExists && reply.Code == wire.NoNode}
		body := wire.NewReader(reply.Body)
		switch {
		case reply.Code != wire.OK:
		case op == wire.OpGetChildren:
			w.children = body.Texts()
		case op == wire.OpGetData:
			w.data = body.Bytes()
			w.stat = new(statOf(new(zk.Stat(body.Stat()))))
		}
		if body.Short() {
			return wire.ErrMalformed
		}
		if reply.Code == wire.OK || w.missing {
			set = c.watches.add(w)
		}
		answered <- reply
		return nil
	})
	return func() (answer, error) {
		defer unprotect()
		reply, err := link.await(context.Background(), answered)
		if err != nil {
			return answer{}, err
		} else if set == nil {
			return answer{}, c.translate(errorOf(reply.Code), path)
		}
		return answer{watch: set, data: reply.Body}, nil
	}
}
