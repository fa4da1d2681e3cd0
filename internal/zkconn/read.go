package zkconn

import (
	"cmp"
	"context"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zkrecipes/zkrecipes/internal/wire"
)

// Stat is what the server records about a node.
type Stat struct {
	// Czxid is the transaction that created the node, and Mzxid the last that set its data.
	Czxid, Mzxid int64
	// Pzxid is the last transaction that created or deleted a child.
	Pzxid int64
	// Created and Modified are by the clock of the ensemble's leader.
	Created, Modified time.Time
	Version           int32
	// Session owns an ephemeral node, and is 0 for any other.
	Session  int64
	Children int
	// NextSequence is the number of the next sequential child. Every create of a child increments it.
	NextSequence int64
}

func statOf(s *zk.Stat) Stat {
	if s == nil {
		return Stat{}
	}
	return Stat{
		Czxid: s.Czxid, Mzxid: s.Mzxid, Created: time.UnixMilli(s.Ctime), Modified: time.UnixMilli(s.Mtime),
		Version: s.Version, Session: s.EphemeralOwner, Children: int(s.NumChildren), Pzxid: s.Pzxid,
		NextSequence: int64(uint32(s.Cversion+s.NumChildren) / 2), // the server reports Cversion as creates plus deletes
	}
}

// Children lists a node's children, in no order. Callers share the list, and must not change it.
func (c *Conn) Children(ctx context.Context, path string) ([]string, error) {
	children, _, err := c.ListWithStat(ctx, path)
	return children, err
}

// ListWithStat is Children, with the znode's stat at the same moment.
func (c *Conn) ListWithStat(ctx context.Context, path string) ([]string, Stat, error) {
	full := c.full(path)
	a, err := c.read(ctx, question{op: wire.OpGetChildren, full: full}, func(*Link) (answer, error) {
		names, stat, err := c.client.Children(full)
		return answer{children: names, stat: statOf(stat)}, c.translate(err, path)
	})
	return a.children, a.stat, err
}

// Get reads a node. Callers share the data, and must not change it.
func (c *Conn) Get(ctx context.Context, path string) ([]byte, Stat, error) {
	full := c.full(path)
	a, err := c.read(ctx, question{op: wire.OpGetData, full: full}, func(*Link) (answer, error) {
		data, stat, err := c.client.Get(full)
		return answer{data: data, stat: statOf(stat)}, c.translate(err, path)
	})
	return a.data, a.stat, err
}

// Stat reads a node without its data. A missing node is not an error.
func (c *Conn) Stat(ctx context.Context, path string) (_ Stat, exists bool, _ error) {
	return c.stat(ctx, path, c.full(path))
}

func (c *Conn) stat(ctx context.Context, path, full string) (_ Stat, exists bool, _ error) {
	a, err := c.read(ctx, question{op: wire.OpExists, full: full}, func(*Link) (answer, error) {
		exists, stat, err := c.client.Exists(full)
		return answer{exists: exists, stat: statOf(stat)}, c.translate(err, path)
	})
	return a.stat, a.exists, err
}

// getACL reads a znode's ACL. The server masks digest hashes unless the session has the admin permission.
func (c *Conn) getACL(path string) ([]ACL, error) {
	full := c.full(path)
	a, err := c.read(c.ctx, question{op: wire.OpGetACL, full: full}, func(*Link) (answer, error) {
		acl, _, err := c.client.GetACL(full)
		return answer{acl: acl}, c.translate(err, path)
	})
	return a.acl, err
}

// Sync makes later reads see every write that the leader has committed so far.
func (c *Conn) Sync(ctx context.Context) error {
	_, err := c.read(ctx, question{op: wire.OpSync}, func(*Link) (answer, error) {
		_, err := c.client.Sync("/")
		return answer{}, c.translate(err, "/")
	})
	return err
}

// GetSynced is Sync and then Get, in one round trip: a server takes a session's requests in order.
func (c *Conn) GetSynced(ctx context.Context, path string) ([]byte, Stat, error) {
	full := c.full(path)
	a, err := c.read(ctx, question{op: wire.OpSync, full: full}, func(link *Link) (answer, error) {
		synced := link.socket.post(wire.Sync())
		data, stat, err := c.client.Get(full)
		reply, lost := link.await(context.Background(), synced)
		return answer{data: data, stat: statOf(stat)}, cmp.Or(lost, c.translate(errorOf(reply.Code), "sync"), c.translate(err, path))
	})
	return a.data, a.stat, err
}

// Confirm commits a write that changes nothing. Its success shows that the session lives, and that
// each of its earlier writes is applied or never will be. Unlike Sync, it fails on a deposed leader.
func (c *Conn) Confirm(ctx context.Context) error {
	_, err := c.read(ctx, question{op: wire.OpMulti}, func(link *Link) (answer, error) {
		return answer{}, link.probe(context.Background())
	})
	return err
}

// full is a path as the server knows it.
func (c *Conn) full(path string) string {
	if path == "/" && c.config.Chroot != "" {
		return c.config.Chroot
	}
	return c.config.Chroot + path
}
