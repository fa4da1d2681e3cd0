package memory

import (
	"crypto/rand"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/wire"
)

const (
	passwordSize = 16
	maxTimeout   = time.Hour // as zktest's real servers have it
)

type session struct {
	wire.Session
	conn     *conn // the latest
	deadline time.Time
	expiry   *time.Timer
}

// greet answers a handshake.
func (s *Server) greet(c *conn, frame []byte) {
	asked, seen := wire.ParseHello(frame)
	own := s.sessions[asked.ID]
	switch {
	case seen > s.tree.zxid:
		s.hangUp(c)
		return
	case asked.ID == 0:
		s.lastID++
		own = &session{Session: wire.Session{ID: s.lastID, Password: rand.Text()[:passwordSize]}}
		s.sessions[own.ID] = own
		s.tree.begin()
	case own == nil || own.Password != asked.Password:
		c.send(wire.Session{Password: string(make([]byte, passwordSize))}.Welcome())
		s.hangUp(c)
		return
	default:
		s.hangUp(own.conn)
	}
	own.Timeout = int32(min(max(int64(asked.Timeout), 2*s.config.Tick.Milliseconds()), maxTimeout.Milliseconds()))
	own.conn, c.session = c, own
	s.touch(own)
	c.send(own.Welcome())
}

// touch puts the session's expiry off to the first tick after its timeout.
func (s *Server) touch(own *session) {
	timeout, tick := time.Duration(own.Timeout)*time.Millisecond, s.config.Tick
	own.deadline = time.Now().Add(timeout)
	own.deadline = own.deadline.Add(tick - own.deadline.Sub(own.deadline.Truncate(tick)))
	if own.expiry != nil {
		own.expiry.Reset(time.Until(own.deadline))
		return
	}
	own.expiry = time.AfterFunc(time.Until(own.deadline), func() {
		s.step(func() {
			if s.sessions[own.ID] == own && !time.Now().Before(own.deadline) {
				s.end(own)
				s.hangUp(own.conn)
			}
		})
	})
}

// end deletes a session and its nodes. Its connection still hears of that.
func (s *Server) end(own *session) {
	own.expiry.Stop()
	delete(s.sessions, own.ID)
	s.discard(s.tree.ownedBy(own.ID)...)
}
