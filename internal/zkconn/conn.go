package zkconn

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
	"go.uber.org/zap"

	"github.com/zkrecipes/zkrecipes/internal/clock"
	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/sasl"
	"github.com/zkrecipes/zkrecipes/internal/wire"
)

// Config says where and how to open a session.
type Config struct {
	Servers *Directory
	Chroot  string
	Timeout time.Duration
	// ServerBuffer is the servers' jute.maxbuffer.
	ServerBuffer int
	Dial         func(ctx context.Context, network, address string) (net.Conn, error)
	TLS          *tls.Config
	// LatestTLS, unless it is nil, takes the place of TLS at each dial.
	LatestTLS func() *tls.Config
	// OpenWithin, unless it is 0, is the time in which to try the servers for a new session, if not Timeout.
	OpenWithin time.Duration
	// Digest is "user:password", or empty.
	Digest string
	// SASL authenticates each connection, unless it is nil.
	SASL sasl.Mechanism
	// ACL goes on every node created.
	ACL   []ACL
	Clock *clock.Clock
	Log   *zap.Logger
}

// ACL is one entry of an access control list.
type ACL = zk.ACL

// Conn is one ZooKeeper session.
type Conn struct {
	config Config
	client *zk.Conn
	events <-chan zk.Event // closed when the client's goroutines have ended
	// These are closed in turn: the client has given up dialling, its Close is about to be called, that has returned.
	parked, closing, closed chan struct{}
	ctx                     context.Context
	end                     context.CancelCauseFunc
	dialer                  *dialer

	link  atomic.Pointer[Link] // the newest, established or not
	links chan *Link           // the newest with a handshake, until it is taken
	ready atomic.Pointer[readiness]

	id atomic.Int64
	// seen is the last transaction of which every watch would have been told.
	seen atomic.Int64
	// xids numbers the sockets' own requests. It runs on from link to link, since a
	// server pairs a commit with its request by session and xid alone.
	xids atomic.Uint32

	sending chan struct{}           // full from a write's call until it is on the wire
	unsent  atomic.Pointer[receipt] // that write's
	sizes   sizes
	aclSize atomic.Int64 // of the ACL in a logged create
	reads   reads
	bulk    *Bulk
	watches watches
}

// readiness is the newest link that callers may use, if there has been one.
type readiness struct {
	link     *Link
	replaced chan struct{}
}

// Dial starts to open a session. Its first Link arrives on Links.
func Dial(config Config) *Conn {
	c := &Conn{config: config, links: make(chan *Link, 1), sending: make(chan struct{}, 1)}
	c.parked, c.closing, c.closed = make(chan struct{}), make(chan struct{}), make(chan struct{})
	c.ctx, c.end = context.WithCancelCause(context.Background())
	c.ready.Store(&readiness{replaced: make(chan struct{})})
	c.dialer = newDialer(config)
	c.sizes.init(config)
	c.aclSize.Store(estimateACLSize(config))
	c.reads.init()
	c.bulk = c.Bulk(c.ctx)
	c.watches.init()
	// Connect fails only without a server, and the dialer is what knows ours.
	c.client, c.events, _ = zk.Connect([]string{"ensemble"}, config.Timeout,
		zk.WithHostProvider(hosts{c.ctx, sync.OnceFunc(c.park)}), zk.WithDialer(c.redial), zk.WithEventCallback(c.beforeExit),
		zk.WithLogger(clientLog{config.Log.Sugar()}), zk.WithLogInfo(false), zk.WithMaxConnBufferSize(c.sizes.declared+clientBufferMargin))
	return c
}

// Links delivers each connection once its handshake has succeeded.
func (c *Conn) Links() <-chan *Link { return c.links }

// Context ends with the session.
func (c *Conn) Context() context.Context { return c.ctx }

// Err says why the session ended: errs.ErrExpired, a refusal, or Close's cause.
func (c *Conn) Err() error { return context.Cause(c.ctx) }

// DialErr is why the last attempt to connect failed, if it did.
func (c *Conn) DialErr() error { return c.dialer.lastErr() }

// ID is the session's id, which the server records as the owner of its nodes.
func (c *Conn) ID() int64 { return c.id.Load() }

// HeardWithin reports whether the session is connected with all its watches in place,
// and its server has said something in the last d.
func (c *Conn) HeardWithin(d time.Duration) bool {
	link := c.ready.Load().link
	return link != nil && !link.isClosed() && link.silence() < d
}

// Connected waits for a link that callers may use.
func (c *Conn) Connected(ctx context.Context) (*Link, error) {
	for c.ctx.Err() == nil {
		ready := c.ready.Load()
		if ready.link != nil && !ready.link.isClosed() {
			return ready.link, nil
		}
		select {
		case <-ready.replaced:
		case <-c.ctx.Done():
		case <-ctx.Done():
			return nil, errs.OfContext(ctx)
		}
	}
	return nil, c.Err()
}

// Close ends the session, on the server too if it answers within patience.
// Calls in progress and to come fail with cause.
func (c *Conn) Close(cause error, patience time.Duration) {
	c.end(cause)
	if link := c.link.Load(); link != nil {
		if link.welcomed.Load() {
			bounded, cancel := context.WithTimeout(context.Background(), patience)
			_, _ = link.await(bounded, link.socket.post(wire.Request{Op: wire.OpCloseSession})) // or else it expires
			cancel()
		}
		link.Close()
	}
	<-c.parked
	go func() {
		defer close(c.closed)
		close(c.closing)
		c.client.Close()
	}()
	for range c.events { // drains until the client has stopped
	}
}

// The client's Close queues a request, and waits a second unless the connect loop fails it. That loop
// empties its queue twice on its way out, and these two give the request time to get there before each.

func (c *Conn) park() {
	close(c.parked)
	<-c.closing
	time.Sleep(time.Millisecond)
}

func (c *Conn) beforeExit(event zk.Event) {
	if event.State == zk.StateDisconnected && isClosed(c.closing) {
		select {
		case <-c.closed:
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// redial is the client's dialer. Refusing once the session has ended keeps the
// client from opening a new one and sending this one's requests on it.
func (c *Conn) redial(string, string, time.Duration) (net.Conn, error) {
	link, err := c.dialer.next(c.ctx, c.link.Load())
	if err != nil {
		c.end(err)
		return nil, err
	}
	link.conn, link.socket = c, newSocket(link)
	c.link.Store(link)
	if c.ctx.Err() != nil {
		link.Close()
		return nil, c.Err()
	}
	return link.socket, nil
}

// hosts leaves the choice of server to the dialer. All it does is to report the
// end of the list once the session has ended: the only way out of the client's
// connect loop.
type hosts struct {
	session context.Context
	park    func()
}

func (hosts) Init([]string) error { return nil }
func (hosts) Len() int            { return 1 }
func (hosts) Connected()          {}

func (h hosts) Next() (_ string, retryStart bool) {
	if h.session.Err() == nil {
		return "ensemble", false
	}
	h.park()
	return "ensemble", true
}

type clientLog struct{ *zap.SugaredLogger }

func (l clientLog) Printf(format string, args ...any) { l.Debugf(format, args...) }
