package integration

import (
	"context"
	"crypto/tls"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/recipes/rwlock"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// Session timeouts, with room for a busy machine.
const (
	roomy = 20 * time.Second
	// short is for tests that wait for a lease or a session to run out.
	short = 8 * time.Second
	// quiet sends no lease round while a test counts requests.
	quiet = 10 * time.Minute
)

var withShort = session.WithTimeout(short)

// client is a session with a link of its own, and the recipes at its scene's path.
type client struct {
	*session.Session
	scene *scene
	link  *zktest.Link
	meter *meter
}

func (s *scene) client(options ...session.Option) *client {
	s.t.Helper()
	return s.clientVia(s.on.Link(), options...)
}

func (s *scene) clientVia(link *zktest.Link, options ...session.Option) *client {
	s.t.Helper()
	s.t.Cleanup(link.Close)
	c := &client{scene: s, link: link, meter: new(meter)}
	all := []session.Option{session.WithTimeout(roomy), session.WithMetrics(c.meter)}
	if config := tlsOf(s.on); config != nil {
		all = append(all, session.WithTLS(config))
	}
	c.Session = testkit.Open(s.t, link.ConnectString(), append(all, options...)...)
	return c
}

func tlsOf(e *zktest.Ensemble) *tls.Config {
	if settings := e.TLS(); settings != nil {
		return settings.Config
	}
	return nil
}

func (c *client) mutex(options ...recipes.Option) *mutex.Mutex {
	return mutex.New(c.Session, c.scene.path, options...)
}

func (c *client) mutexAt(path string) *mutex.Mutex { return mutex.New(c.Session, path) }

func (c *client) rw() *rwlock.RWLock { return rwlock.New(c.Session, c.scene.path) }

func (c *client) election(options ...recipes.Option) *leader.Election {
	return leader.New(c.Session, c.scene.path, options...)
}

// await returns the first event, the current state included, that matches.
func (c *client) await(matches func(session.Event) bool) session.Event {
	t := c.scene.t
	t.Helper()
	ctx, stop := context.WithTimeout(c.scene.ctx, testkit.Patience)
	defer stop()
	for event := range c.Events(ctx) {
		if matches(event) {
			return event
		}
	}
	require.FailNow(t, "the session never reached the state", "it is %s", c.State())
	return session.Event{}
}

func (c *client) awaitState(state session.State) session.Event {
	c.scene.t.Helper()
	return c.await(func(e session.Event) bool { return e.State == state })
}

// id waits for a connection, and returns ZooKeeper's id for its session.
func (c *client) id() int64 {
	c.scene.t.Helper()
	return c.awaitState(session.Connected).SessionID
}

// expire ends the ZooKeeper session, and waits for the next.
func (c *client) expire() {
	c.scene.t.Helper()
	old := c.id()
	require.NoError(c.scene.t, c.link.Expire())
	c.await(func(e session.Event) bool { return e.State == session.Connected && e.SessionID != old })
}

// reset cuts the connection, and waits for the next.
func (c *client) reset() {
	c.scene.t.Helper()
	last := c.awaitState(session.Connected)
	c.link.Reset()
	c.await(func(e session.Event) bool { return e.State == session.Connected && e.Time.After(last.Time) })
}

// disconnect keeps the client off the servers until its link is healed.
func (c *client) disconnect() {
	c.scene.t.Helper()
	c.link.Refuse()
	c.awaitState(session.Reconnecting)
}

// requireUndisturbed requires that the first connection still works.
func (c *client) requireUndisturbed() {
	s := c.scene
	s.t.Helper()
	s.unlock(s.hold(c.mutexAt(testkit.Path(s.t)).Lock))
	require.Empty(s.t, c.meter.read().reconnects)
}
