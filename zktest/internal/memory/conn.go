package memory

import (
	"bufio"
	"net"

	"github.com/zkrecipes/zkrecipes/internal/wire"
)

// conn is one client's connection. It is guarded by the server's lock.
type conn struct {
	pipe    net.Conn
	session *session // from the handshake on
	digests []string // the identities that it has presented
	unsent  []byte
	wake    chan struct{}
	closed  bool
}

func newConn(pipe net.Conn) *conn { return &conn{pipe: pipe, wake: make(chan struct{}, 1)} }

// send never blocks, so a client that does not read holds nobody up.
func (c *conn) send(frame []byte) {
	c.unsent = append(c.unsent, frame...)
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// hangUp ends a connection, behind what has been sent on it. Its watches go, and its session stays.
func (s *Server) hangUp(c *conn) {
	c.closed = true
	s.watches.forget(c)
	c.send(nil)
}

func (s *Server) write(c *conn) {
	for last := false; !last; {
		<-c.wake
		s.mu.Lock()
		unsent := c.unsent
		c.unsent, last = nil, c.closed
		s.mu.Unlock()
		if len(unsent) > 0 {
			_, _ = c.pipe.Write(unsent) // the reader finds a broken pipe too
		}
	}
	_ = c.pipe.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
}

func (s *Server) read(c *conn) {
	defer s.step(func() { s.hangUp(c) })
	in := bufio.NewReader(c.pipe)
	for {
		head, err := in.Peek(wire.LengthSize)
		if string(head) == "mntr" {
			s.step(func() {
				s.packets++
				c.send(s.monitor())
			})
			return
		}
		if size := int(wire.NewReader(head).Int()); err != nil || size < 0 || size > s.config.Buffer {
			return
		}
		frame, err := wire.ReadFrame(in)
		if err != nil {
			return
		}
		s.step(func() { s.receive(c, frame) })
	}
}

func (s *Server) receive(c *conn, frame []byte) {
	if c.closed {
		return
	}
	s.packets++
	if c.session == nil {
		s.greet(c, frame)
		return
	}
	s.touch(c.session)
	xid, request := wire.ParseRequest(frame)
	body, code := s.answer(c, request)
	reply := wire.Reply{Xid: xid, Zxid: s.tree.zxid, Code: code}
	if code == wire.OK {
		reply.Body = body
	}
	if request.Op == wire.OpAuth {
		reply.Zxid = 0
	}
	c.send(reply.Frame())
	if request.Op == wire.OpCloseSession || code == wire.AuthFailed || code == wire.Unimplemented {
		s.hangUp(c)
	}
}
