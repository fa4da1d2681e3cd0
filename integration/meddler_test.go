package integration

import (
	"net"
	"sync"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/internal/wire"
	"github.com/zkrecipes/zkrecipes/session"
)

// meddler stands between a client and its link, and changes frames to imitate servers that cannot be had
// here. Connections are numbered from 0. Any of its functions may be nil, and they run one at a time.
type meddler struct {
	hello   func(conn int, asked *wire.Session)
	request func(conn int, r *wire.Request)
	reply   func(conn int, to wire.Request, r *wire.Reply) (cut bool)

	mu sync.Mutex
}

// listen returns the address that leads through m to target.
func (m *meddler) listen(s *scene, target string) string {
	conns := 0
	return serve(s.t, "127.0.0.1:0", func(client net.Conn) {
		server, err := net.Dial("tcp", target)
		if err != nil {
			_ = client.Close()
			return
		}
		conn, asked := conns, map[int32]wire.Request{}
		conns++
		go m.pump(server, client, func(first bool, frame []byte) []byte {
			if first {
				session, seen := wire.ParseHello(frame)
				if m.hello != nil {
					m.hello(conn, &session)
				}
				return session.Hello(seen)
			}
			xid, request := wire.ParseRequest(frame)
			asked[xid] = request
			if m.request != nil {
				m.request(conn, &request)
			}
			return request.Frame(xid)
		})
		go m.pump(client, server, func(first bool, frame []byte) []byte {
			if first || m.reply == nil {
				return wire.Record(frame).Framed()
			}
			reply := wire.ParseReply(frame)
			if m.reply(conn, asked[reply.Xid], &reply) {
				return nil
			}
			return reply.Frame()
		})
	})
}

// pump hangs up when change returns nothing.
func (m *meddler) pump(to, from net.Conn, change func(first bool, frame []byte) []byte) {
	defer to.Close()
	for first := true; ; first = false {
		frame, err := wire.ReadFrame(from)
		if err != nil {
			return
		}
		m.mu.Lock()
		frame = change(first, frame)
		m.mu.Unlock()
		if _, err := to.Write(frame); err != nil || frame == nil {
			return
		}
	}
}

func (s *scene) meddledClient(m *meddler) *client {
	s.t.Helper()
	c := &client{scene: s, link: s.on.Link(s.on.Servers()[0]), meter: new(meter)}
	s.t.Cleanup(c.link.Close)
	c.Session = testkit.Open(s.t, m.listen(s, c.link.ConnectString()), session.WithTimeout(roomy), session.WithMetrics(c.meter))
	return c
}
