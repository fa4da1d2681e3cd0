package zkconn

import (
	"context"
	"errors"
	"net"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/zkrecipes/zkrecipes/internal/clock"
	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/wire"
)

const timeout = 10 * time.Second

// fake is as much of a server as the socket needs, over pipes: nodes that change, and watches on them.
type fake struct {
	mu       sync.Mutex
	zxid     int64
	nodes    map[string]*fakeNode
	refusing bool
	delay    time.Duration // of each frame that it sends
	conns    []*fakeConn
	// answer, if set, may change a reply. cut says whether to hang up in place of a connection's nth frame, in or out.
	answer func(request wire.Request, reply *wire.Reply)
	cut    func(conn, frame int) bool
}

type fakeNode struct{ mzxid, pzxid int64 }

type fakeConn struct {
	*fake
	number   int
	pipe     net.Conn
	out      chan []byte // nil hangs up
	frames   int
	dead     bool
	seen     int64
	requests []wire.Request
	watches  map[watchKey]bool
}

func newFake(paths ...string) *fake {
	f := &fake{zxid: 1, nodes: map[string]*fakeNode{"/": {}}}
	for _, path := range paths {
		f.nodes[path] = &fakeNode{1, 1}
	}
	return f
}

func (f *fake) open(t *testing.T, change ...func(*Config)) *Conn {
	config := Config{
		Servers: NewDirectory([]string{"127.0.0.1:1"}, nil), Timeout: timeout, ServerBuffer: MinServerBuffer,
		Dial: f.dial, Digest: "user:password", Clock: clock.System(), Log: zap.NewNop(),
	}
	for _, change := range change {
		change(&config)
	}
	c := Dial(config)
	t.Cleanup(func() {
		if !isClosed(c.closing) {
			c.Close(errs.ErrClosed, time.Second)
		}
		time.Sleep(timeout) // for the client's last timers
	})
	return c
}

func (f *fake) do(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *fake) last() *fakeConn { return f.conns[len(f.conns)-1] }

func (f *fake) dial(context.Context, string, string) (net.Conn, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.refusing {
		return nil, errors.New("refused")
	}
	client, server := net.Pipe()
	c := &fakeConn{fake: f, number: len(f.conns), pipe: server, out: make(chan []byte, 1<<14), watches: map[watchKey]bool{}}
	f.conns = append(f.conns, c)
	go func() {
		for frame := <-c.out; frame != nil; frame = <-c.out {
			var delay time.Duration
			f.do(func() { delay = f.delay })
			time.Sleep(delay)
			_, _ = server.Write(frame)
		}
		_ = server.Close()
	}()
	go func() {
		for frame, err := wire.ReadFrame(server); err == nil; frame, err = wire.ReadFrame(server) {
			f.do(func() { c.receive(frame) })
		}
		f.do(c.hangUp)
	}()
	return client, nil
}

func (c *fakeConn) hangUp() {
	if !c.dead {
		c.dead, c.watches = true, map[watchKey]bool{}
		c.out <- nil
	}
}

func (c *fakeConn) passes() bool {
	if c.cut != nil && c.cut(c.number, c.frames) {
		c.hangUp()
	}
	c.frames++
	return !c.dead
}

func (c *fakeConn) send(frame []byte) {
	if c.passes() {
		c.out <- frame
	}
}

func (c *fakeConn) event(kind wire.EventType, path string) {
	c.send(wire.Event(kind, path).Frame())
}

var emptyStat = make([]byte, 68)

func (c *fakeConn) receive(frame []byte) {
	first := c.frames == 0
	if !c.passes() {
		return
	}
	if first {
		var session wire.Session
		session, c.seen = wire.ParseHello(frame)
		session.ID = 7
		c.send(session.Welcome())
		return
	}
	xid, request := wire.ParseRequest(frame)
	c.requests = append(c.requests, request)
	reply, body := wire.Reply{Xid: xid, Zxid: c.zxid}, wire.NewReader(request.Body)
	switch request.Op {
	case wire.OpExists, wire.OpGetData, wire.OpGetChildren, wire.OpGetChildren2:
		key := watchKey{body.Text(), request.Op == wire.OpGetChildren}
		if c.nodes[key.full] == nil {
			reply.Code = wire.NoNode
		}
		if body.Take(1)[0] == 1 && (reply.Code == wire.OK || request.Op == wire.OpExists) {
			c.watches[key] = true
		}
		reply.Body = append(wire.Record{}.Int(0), emptyStat...) // no data and no children
	case wire.OpRemoveWatches:
		delete(c.watches, watchKey{body.Text(), body.Int() == 1})
	case wire.OpSync, wire.OpCreate:
		reply.Body = wire.Record{}.Text(body.Text())
	case wire.OpMulti:
		reply.Body = wire.Probe().Body[:9]
	}
	if c.answer != nil {
		c.answer(request, &reply)
	}
	if request.Op == wire.OpSetWatches && reply.Code == wire.OK {
		c.restore(body)
	}
	c.send(reply.Frame())
}

func (c *fakeConn) restore(body *wire.Reader) {
	seen := body.Long()
	for _, event := range []wire.EventType{wire.DataChanged, wire.NodeCreated, wire.ChildrenChanged} {
		for _, path := range body.Texts() {
			switch node := c.nodes[path]; {
			case node == nil && event != wire.NodeCreated:
				c.event(wire.NodeDeleted, path)
			case node != nil && (event == wire.NodeCreated || event == wire.DataChanged && node.mzxid > seen || event == wire.ChildrenChanged && node.pzxid > seen):
				c.event(event, path)
			default:
				c.watches[watchKey{path, event == wire.ChildrenChanged}] = true
			}
		}
	}
}

// change applies one transaction.
func (f *fake) change(event wire.EventType, path string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.zxid++
	switch event {
	case wire.NodeCreated:
		f.nodes[path] = &fakeNode{f.zxid, f.zxid}
	case wire.NodeDeleted:
		delete(f.nodes, path)
	case wire.DataChanged:
		f.nodes[path].mzxid = f.zxid
	case wire.ChildrenChanged:
		f.nodes[path].pzxid = f.zxid
	}
	if c, key := f.last(), (watchKey{path, event == wire.ChildrenChanged}); c.watches[key] {
		delete(c.watches, key)
		c.event(event, path)
	}
}

// disconnect keeps the client away until reconnect.
func (f *fake) disconnect() {
	f.do(func() {
		f.refusing = true
		f.last().hangUp()
	})
	time.Sleep(time.Second)
}

func (f *fake) reconnect() {
	f.do(func() { f.refusing = false })
	time.Sleep(2 * time.Second)
}

// count is how many requests of a type have come, on any connection.
func (f *fake) count(op wire.Op) (n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, c := range f.conns {
		for _, request := range c.requests {
			if request.Op == op {
				n++
			}
		}
	}
	return n
}
