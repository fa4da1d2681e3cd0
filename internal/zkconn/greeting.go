package zkconn

import (
	"errors"
	"fmt"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/wire"
)

var errOtherSession = fmt.Errorf("%w: the server answered a reconnect with a new session, as ZooKeeper never does", errs.ErrExpired)

// welcome takes the server's side of a handshake, before the client sees it.
func (c *Conn) welcome(link *Link, granted wire.Session) error {
	switch own := c.id.Load(); {
	case granted.ID == 0 && own == 0:
		return errors.New("the server refused to open a session")
	case granted.ID == 0:
		c.end(errs.ErrExpired)
		return c.Err()
	case own != 0 && granted.ID != own:
		c.end(errOtherSession)
		return c.Err()
	}
	// If this fails the client never learns of a new session, so neither does c.
	if err := link.authenticate(); err != nil {
		return err
	}
	if err := link.wire.SetDeadline(time.Time{}); err != nil {
		return err
	}
	c.id.Store(granted.ID)
	link.Timeout, link.handshake = time.Duration(granted.Timeout)*time.Millisecond, c.config.Clock.Now().Sub(link.Dialed)
	c.greet(link)
	link.welcomed.Store(true)
	select {
	case <-c.links:
	default:
	}
	c.links <- link
	return nil
}

// greet sends what must come before any other request: the credentials, and then the
// watches. An empty multiRead follows, which a server that is too old refuses. Callers get
// the link once all are accepted, and one refusal hangs up.
func (c *Conn) greet(link *Link) {
	var requests []wire.Request
	if c.config.Digest != "" {
		requests = append(requests, wire.DigestAuth(c.config.Digest))
	}
	// A watch that is removed from now on must be removed behind its restoring.
	c.watches.mu.Lock()
	defer c.watches.mu.Unlock()
	c.watches.link = link
	requests = append(requests, c.watches.restoring(c.seen.Load(), c.Room())...)
	requests = append(requests, wire.MultiRead(nil))

	unanswered := len(requests)
	for _, request := range requests {
		link.socket.send(request, func(reply wire.Reply) error {
			if reply.Code != wire.OK {
				return c.refusal(reply.Code)
			}
			unanswered--
			if unanswered == 0 {
				link.socket.restored = true
				close(c.ready.Swap(&readiness{link, make(chan struct{})}).replaced)
			}
			return nil
		})
	}
}

func (c *Conn) refusal(code wire.Code) error {
	if isOverload(code) {
		return fmt.Errorf("the server is too busy to take the session back (error %d)", code)
	}
	return c.translate(errorOf(code), "the start of a connection")
}
