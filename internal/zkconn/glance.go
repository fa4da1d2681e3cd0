package zkconn

import (
	"cmp"
	"context"

	"github.com/go-zookeeper/zk"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/wire"
)

// These reads go in one request with the session's others that are ready.

// Glimpse is a znode as Glance read it. Stat and Data are zero if it is missing or unreadable.
type Glimpse struct {
	Stat
	Exists bool
	Data   []byte
}

// Glance looks at some nodes.
func (c *Conn) Glance(ctx context.Context, paths ...string) ([]Glimpse, error) {
	reads, err := c.readInBulk(ctx, wire.OpGetData, paths...)
	if err != nil {
		return nil, err
	}
	glimpses := make([]Glimpse, len(paths))
	for i, r := range reads {
		if r.err != nil && r.Code != wire.NoNode && r.Code != wire.NoAuth {
			return nil, r.err
		}
		glimpses[i] = Glimpse{statOf((*zk.Stat)(&r.Stat)), r.Code != wire.NoNode, r.Data}
	}
	return glimpses, nil
}

// ChildrenInBulk is Children, for a session that lists many paths at once.
func (c *Conn) ChildrenInBulk(ctx context.Context, path string) ([]string, error) {
	reads, err := c.readInBulk(ctx, wire.OpGetChildren, path)
	if err != nil {
		return nil, err
	}
	return reads[0].Children, reads[0].err
}

func (c *Conn) readInBulk(ctx context.Context, op wire.Op, paths ...string) ([]*nodeRead, error) {
	if _, err := c.Connected(ctx); err != nil { // or in an outage the reads would pile up
		return nil, err
	}
	reads := make([]*nodeRead, len(paths))
	for i, path := range paths {
		reads[i] = c.bulk.start(op, path)
	}
	for _, r := range reads {
		select {
		case <-r.done:
		case <-ctx.Done():
		}
		if err := cmp.Or(errs.OfContext(ctx), c.Err()); err != nil {
			return nil, err
		}
	}
	return reads, nil
}
