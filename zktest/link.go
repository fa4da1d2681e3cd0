package zktest

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/wire"
	"github.com/zkrecipes/zkrecipes/zktest/internal/port"
	"github.com/zkrecipes/zkrecipes/zktest/internal/proxy"
)

// A Link is the network between a client and the servers. Give each client its
// own, and a fault hits that client alone.
type Link struct {
	ensemble *Ensemble
	proxy    proxy.Proxy
	addrs    []string
	routes   []proxy.Route
	// expiring is full while the client must not take its session back. A mutex would stop synctest's clock.
	expiring chan struct{}

	mu       sync.Mutex
	taps     []*tap // connections with a session, oldest first
	sessions map[wire.Session]struct{}
	losses   []*loss
}

// Link returns a new, healthy link to the given servers, or to all if none is
// given. It lasts until it or the ensemble is closed. Like httptest.NewServer,
// it panics if it cannot listen on loopback.
func (e *Ensemble) Link(servers ...*Server) *Link {
	if len(servers) == 0 {
		servers = e.servers
	}
	l := &Link{ensemble: e, expiring: make(chan struct{}, 1), sessions: map[wire.Session]struct{}{}}
	e.onClose(func() error { l.Close(); return nil })
	for _, s := range servers {
		route := proxy.Route{
			Dial: func(ctx context.Context, _ net.Conn) (net.Conn, error) {
				l.awaitExpiry()
				return s.dial(ctx)
			},
			TLS: e.security.linkConfig(),
			Tap: func() proxy.Tap { return &tap{link: l, server: s} },
		}
		l.routes, l.addrs = append(l.routes, route), append(l.addrs, l.listen(s, route))
	}
	return l
}

func (l *Link) listen(s *Server, route proxy.Route) (address string) {
	if l.ensemble.settings.runtime == Memory {
		return s.Addr()
	}
	number, err := l.proxy.Listen(port.Loopback, route)
	mustListen(err)
	return fmt.Sprintf("%s:%d", port.Loopback, number)
}

// Dial connects through the link to one of the addresses in ConnectString, over a pipe. Pass it
// to session.WithDialer, which [Memory] needs.
func (l *Link) Dial(_ context.Context, _, address string) (net.Conn, error) {
	i := slices.Index(l.addrs, address)
	if i < 0 {
		return nil, fmt.Errorf("zktest: %s is not in the link's connect string", address)
	}
	return l.proxy.Pipe(l.routes[i])
}

// ConnectString returns the addresses that lead through the link, one for each
// server. Any process on this machine can use them, except those of [Memory].
func (l *Link) ConnectString() string { return strings.Join(l.addrs, ",") }

// Server returns the server on which the link's client has its session, or nil
// while it has none. With several clients it is that of the latest to connect.
func (l *Link) Server() *Server {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.taps) == 0 {
		return nil
	}
	return l.taps[len(l.taps)-1].server
}

// Reset cuts the link's connections. The client may reconnect at once.
func (l *Link) Reset() { l.proxy.Reset() }

// Refuse cuts the link's connections and refuses new ones until Heal.
func (l *Link) Refuse() { l.proxy.Refuse() }

// Drop makes the link a black hole until Heal. Neither side hears anything, not
// even that the other hung up. New connections open but lead nowhere.
func (l *Link) Drop() { l.proxy.Drop() }

// Heal undoes Drop and Refuse. As with TCP, a connection that survived a Drop
// delivers what was sent meanwhile; one opened during it is reset. Heal panics
// if another program has taken a refused port.
func (l *Link) Heal() { mustListen(l.proxy.Heal()) }

// Delay adds d to every round trip by holding back what servers send. Pipelined
// requests overlap as on a real network. Delay(0) ends it.
func (l *Link) Delay(d time.Duration) { l.proxy.Delay(d) }

// Close cuts the link for good and waits for its goroutines.
func (l *Link) Close() { l.proxy.Close() }

func mustListen(err error) {
	if err != nil {
		panic(fmt.Sprintf("zktest: open a link's port: %v", err))
	}
}
