package zkconn

import (
	"context"

	"github.com/zkrecipes/zkrecipes/internal/wire"
)

// A server answers a session's requests in order. So a listing that follows a write on the wire
// shows that write, and costs no round trip of its own.

// listings is the multiRead behind one write.
type listings struct {
	paths []string
	reads []*wire.Read
	// Set by the socket.
	link   *Link
	answer chan wire.Reply
}

// listingsOf returns as many of paths as the budget for answers has room for, or nil if there are none.
func (c *Conn) listingsOf(paths []string) *listings {
	if len(paths) == 0 {
		return nil
	}
	c.reads.mu.Lock()
	most := max(1, readBudget/max(1, c.reads.listingSize))
	c.reads.mu.Unlock()
	l := &listings{paths: paths[:min(len(paths), most)], answer: make(chan wire.Reply, 1)}
	for _, path := range l.paths {
		l.reads = append(l.reads, &wire.Read{Op: wire.OpGetChildren, Path: c.full(path)})
	}
	return l
}

// frame is for the socket that is about to send the write.
func (l *listings) frame(s *socket) []byte {
	l.link = s.link
	return s.prepare(wire.MultiRead(l.reads), func(reply wire.Reply) error {
		l.answer <- reply
		return nil
	})
}

// await returns the children of each path. Whoever misses one lists by itself, and meets the error then.
func (l *listings) await() map[string][]string {
	reply, err := l.link.await(context.Background(), l.answer)
	if err != nil || reply.Code != wire.OK || reply.Answer(l.reads) != nil {
		return nil
	}
	rs := &l.link.conn.reads
	rs.mu.Lock()
	rs.listingSize = max(len(reply.Body)/len(l.reads), rs.listingSize/2)
	rs.mu.Unlock()
	children := make(map[string][]string, len(l.paths))
	for i, path := range l.paths {
		children[path] = l.reads[i].Children
	}
	return children
}
