package simulation

import (
	"bufio"
	"bytes"
	"context"
	"net"
	"sync"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/wire"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// network adds to a link the faults that count frames.
type network struct {
	link  *zktest.Link
	tally *tally

	mu     sync.Mutex
	latest *conn
	// cuts has, for each of the next connections, the number of frames after which it is cut.
	cuts []int
	// refusals is how many setWatches requests are still to be answered as by a server that is too busy.
	refusals  int
	downSince time.Time // zero while bytes can pass
}

func (n *network) change(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
}

// downFor is how long nothing has been able to pass.
func (n *network) downFor() (down time.Duration) {
	n.change(func() {
		if !n.downSince.IsZero() {
			down = time.Since(n.downSince)
		}
	})
	return down
}

func (n *network) dial(ctx context.Context, network, address string) (net.Conn, error) {
	pipe, err := n.link.Dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: pipe, network: n, in: bufio.NewReader(pipe), left: -1}
	n.change(func() {
		n.latest = c
		if len(n.cuts) > 0 {
			c.left, n.cuts = n.cuts[0], n.cuts[1:]
		}
	})
	return c, nil
}

type conn struct {
	net.Conn
	network *network
	in      *bufio.Reader
	unread  []byte

	// Guarded by network.mu.
	left    int   // frames, in either direction; negative for any number
	refused int32 // the xid of a request that was kept from the server
}

// passes counts a frame, and reports whether the connection lasts that long.
func (c *conn) passes() (passes bool) {
	c.network.change(func() {
		passes = c.left != 0
		if c.left > 0 {
			c.left--
		}
	})
	if !passes {
		c.network.tally.add("frames cut")
	}
	return passes
}

// Write is always given whole frames.
func (c *conn) Write(frames []byte) (int, error) {
	var passing []byte
	for rest := bytes.NewReader(frames); rest.Len() > 0; {
		frame, err := wire.ReadFrame(rest)
		if err != nil {
			return 0, err
		}
		if !c.passes() {
			defer c.Close()
			break
		}
		passing = append(passing, c.screen(frame)...)
	}
	_, err := c.Conn.Write(passing)
	return len(frames), err
}

func (c *conn) screen(frame []byte) []byte {
	c.network.mu.Lock()
	defer c.network.mu.Unlock()
	if xid, request := wire.ParseRequest(frame); request.Op == wire.OpSetWatches && xid < 0 && c.network.refusals > 0 {
		c.network.refusals--
		c.refused = xid
		return wire.Sync().Frame(xid)
	}
	return wire.Record(frame).Framed()
}

func (c *conn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		frame, err := wire.ReadFrame(c.in)
		if err != nil {
			return 0, err
		}
		if !c.passes() {
			_ = c.Close()
			return 0, net.ErrClosed
		}
		c.unread = wire.Record(frame).Framed()
		c.network.change(func() {
			if reply := wire.ParseReply(frame); c.refused != 0 && reply.Xid == c.refused {
				c.unread = wire.Reply{Xid: reply.Xid, Zxid: reply.Zxid, Code: wire.Throttled}.Frame()
			}
		})
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}
