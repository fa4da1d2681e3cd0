package integration

import (
	"bytes"
	"context"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/internal/wire"
	"github.com/zkrecipes/zkrecipes/session"
)

// countingClient is a client that keeps the requests that it has sent.
type countingClient struct {
	*client
	mu   sync.Mutex
	sent []wire.Request
}

func (s *scene) countingClient(options ...session.Option) *countingClient {
	c, link := new(countingClient), s.on.Link()
	c.client = s.clientVia(link, append(options, session.WithDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := link.Dial(ctx, network, address)
		return countingConn{conn, c}, err
	}))...)
	return c
}

type countingConn struct {
	net.Conn
	client *countingClient
}

// Write is always given whole frames.
func (c countingConn) Write(frames []byte) (int, error) {
	c.client.mu.Lock()
	for rest := bytes.NewReader(frames); rest.Len() > 0; {
		frame, _ := wire.ReadFrame(rest)
		_, request := wire.ParseRequest(frame)
		c.client.sent = append(c.client.sent, request)
	}
	c.client.mu.Unlock()
	return c.Conn.Write(frames)
}

// forget starts the count again.
func (c *countingClient) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sent = nil
}

func (c *countingClient) matching(matches func(wire.Request) bool) []wire.Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.sent), func(r wire.Request) bool { return !matches(r) })
}

// listings counts the requests that list one path by itself.
func (c *countingClient) listings() int {
	return len(c.matching(func(r wire.Request) bool { return r.Op == wire.OpGetChildren || r.Op == wire.OpGetChildren2 }))
}

// writes returns the requests that create or delete nodes.
func (c *countingClient) writes() []wire.Request {
	return c.matching(func(r wire.Request) bool {
		return slices.ContainsFunc(r.Changes(), func(change wire.Change) bool { return change.Op != wire.OpCheck })
	})
}

// changes counts the ops of one kind in all writes.
func (c *countingClient) changes(op wire.Op) (count int) {
	for _, request := range c.writes() {
		for _, change := range request.Changes() {
			if change.Op == op {
				count++
			}
		}
	}
	return count
}

// awaitWatchOn returns once the server has answered the client's request to watch node.
func (c *countingClient) awaitWatchOn(node string) {
	s := c.scene
	testkit.Until(s.t, "it watches "+node, func() bool {
		return len(c.matching(func(r wire.Request) bool { return r.Op == wire.OpGetData && strings.Contains(string(r.Body), node) })) > 0
	})
	must(s.ctx, s.t, c.znode(s.path).Get)
}
