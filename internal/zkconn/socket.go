package zkconn

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/wire"
)

const (
	maxWelcome = 256
	// maxReply keeps a garbled length from taking all memory. It fits millions of children.
	maxReply = 1 << 29
	// burst is how many reads in flight make it likely that more are ready to go.
	burst = 3
)

// socket is a Link as the client sees it. It passes the client's frames through, and takes
// out of the stream the events and the answers to its own requests. They are all handled
// in the order of their arrival, on the client's reading goroutine.
type socket struct {
	net.Conn
	link *Link
	out  outbox

	// For the reading goroutine.
	in       *bufio.Reader
	unread   int  // bytes of the current frame that are still to go to the client
	restored bool // the greeting has been accepted

	mu      sync.Mutex
	pending map[int32]pending // by xid
}

// pending is a request that awaits its reply.
type pending struct {
	size    int
	receipt *receipt               // if it is a write of the client's
	handle  func(wire.Reply) error // if it is the socket's own
}

func newSocket(link *Link) *socket {
	return &socket{
		Conn: link.stream, link: link, out: outbox{to: link.stream},
		in: bufio.NewReaderSize(listener{link}, 32<<10), pending: map[int32]pending{},
	}
}

// send makes a request of the socket's own, and never blocks. Nor must handle, which gets the
// reply, and whose error hangs up.
func (s *socket) send(request wire.Request, handle func(wire.Reply) error) {
	s.out.sendSoon(s.prepare(request, handle))
}

// prepare returns the frame of a request that is about to be sent.
func (s *socket) prepare(request wire.Request, handle func(wire.Reply) error) []byte {
	// Far below the few negative xids that ZooKeeper reserves. The client's are positive.
	xid := math.MinInt32 + int32(s.link.conn.xids.Add(1)%(1<<30))
	frame := request.Frame(xid)
	s.expect(xid, pending{size: len(frame), handle: handle})
	return frame
}

// post is send, for a caller that waits with Link.await.
func (s *socket) post(request wire.Request) <-chan wire.Reply {
	answer := make(chan wire.Reply, 1)
	s.send(request, func(reply wire.Reply) error {
		answer <- reply
		return nil
	})
	return answer
}

func (s *socket) expect(xid int32, request pending) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending[xid] = request
}

// Write takes one whole frame. It never fails: after a failed write the client
// would answer the request twice, and can deadlock. The next read fails instead.
func (s *socket) Write(frame []byte) (int, error) {
	c := s.link.conn
	if !s.link.welcomed.Load() {
		// The client has not seen our own requests' answers, and the next server must not be behind them.
		session, _ := wire.ParseHello(frame[wire.LengthSize:])
		s.out.sendNow(session.Hello(c.seen.Load()))
		return len(frame), nil
	}
	frames := frame
	switch xid, request := wire.ParseRequest(frame[wire.LengthSize:]); request.Op {
	case wire.OpPing:
	case wire.OpCreate, wire.OpDelete, wire.OpSetData, wire.OpMulti:
		r := c.takeUnsent()
		s.expect(xid, pending{size: len(frame), receipt: r})
		if r != nil && r.behind != nil {
			frames = slices.Concat(frame, r.behind.frame(s))
		}
	default:
		s.expect(xid, pending{size: len(frame)})
	}
	if c.reads.flying.Load() >= burst {
		s.out.sendSoon(frames)
	} else {
		s.out.sendNow(frames)
	}
	return len(frame), nil
}

func (s *socket) Read(p []byte) (n int, err error) {
	for s.unread == 0 && err == nil {
		err = s.nextFrame()
	}
	if err == nil {
		n, err = s.in.Read(p[:min(len(p), s.unread)])
		s.unread -= n
	}
	if err != nil {
		s.fail(err)
	}
	return n, err
}

// nextFrame handles the next frame, or sets unread if it is the client's.
func (s *socket) nextFrame() error {
	head, err := s.in.Peek(wire.LengthSize + wire.HeaderSize)
	if err != nil {
		return err
	}
	size := int(wire.NewReader(head).Int())
	switch {
	case size < wire.HeaderSize || size > maxReply:
		return wire.ErrMalformed
	case !s.link.welcomed.Load():
		return s.readWelcome(size)
	}
	header := wire.ParseReply(head[wire.LengthSize:])
	handle, err := s.match(header)
	if err != nil {
		return err
	}
	if handle == nil {
		s.unread = wire.LengthSize + size
		return nil
	}
	frame := make([]byte, wire.LengthSize+size)
	if _, err := io.ReadFull(s.in, frame); err != nil {
		return err
	}
	return handle(wire.ParseReply(frame[wire.LengthSize:]))
}

// match finds what a frame answers, and returns its handler unless it is for the client.
func (s *socket) match(header wire.Reply) (handle func(wire.Reply) error, _ error) {
	c := s.link.conn
	switch header.Xid {
	case wire.EventXid:
		return c.watches.fire, nil
	case wire.PingXid:
		return nil, nil
	}
	s.mu.Lock()
	request, asked := s.pending[header.Xid]
	delete(s.pending, header.Xid)
	s.mu.Unlock()
	if !asked {
		return nil, fmt.Errorf("the server answered request %d, which was not made", header.Xid)
	}
	c.sizes.answered(request.size)
	// The events of a transaction come before any reply that shows it, but only for restored watches.
	if s.restored && header.Zxid > c.seen.Load() {
		c.seen.Store(header.Zxid)
	}
	if r := request.receipt; r != nil {
		r.link, r.zxid, r.accepted = s.link.Number, header.Zxid, header.Code == wire.OK
	}
	return request.handle, nil
}

func (s *socket) readWelcome(size int) error {
	if size > maxWelcome {
		return wire.ErrMalformed
	}
	frame, err := s.in.Peek(wire.LengthSize + size)
	if err != nil {
		return err
	}
	granted, err := wire.ParseWelcome(frame[wire.LengthSize:])
	if err != nil {
		return err
	}
	if err := s.link.conn.welcome(s.link, granted); err != nil {
		return err
	}
	s.unread = len(frame)
	return nil
}

// fail ends the link. If the server hung up, a request may have been too large for it.
func (s *socket) fail(err error) {
	if !s.link.isClosed() {
		largest := 0
		s.mu.Lock()
		for _, request := range s.pending {
			largest = max(largest, request.size)
		}
		s.mu.Unlock()
		s.link.conn.sizes.dropped(largest)
	}
	s.link.fail(err)
}

func (s *socket) Close() error {
	s.link.Close()
	return nil
}

// The client's deadlines are too long to matter: the dialer bounds the
// handshake, and lease rounds notice silence.
func (*socket) SetReadDeadline(time.Time) error  { return nil }
func (*socket) SetWriteDeadline(time.Time) error { return nil }

// listener reads from a link and notes when it last heard anything.
type listener struct{ link *Link }

func (l listener) Read(p []byte) (int, error) {
	n, err := l.link.stream.Read(p)
	if n > 0 {
		l.link.heard.Store(int64(l.link.age()))
	}
	return n, err
}
