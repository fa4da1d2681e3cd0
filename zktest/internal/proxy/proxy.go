// Package proxy forwards connections, TCP or pipes, and puts them through network faults.
//
// Toxiproxy would not serve: it cannot pick one ZooKeeper reply out of a
// stream, and its black hole discards bytes that TCP would deliver on healing.
package proxy

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/zkrecipes/zkrecipes/zktest/internal/port"
)

// A Route says where the connections to one port go.
type Route struct {
	// Dial connects to the server on behalf of client, from which it may read.
	// The context ends with the connection.
	Dial func(ctx context.Context, client net.Conn) (net.Conn, error)
	// TLS, if set, is served to the client.
	TLS *tls.Config
	// Tap, if set, makes an observer for each connection.
	Tap func() Tap
}

// A Tap sees a connection's bytes just before they are delivered.
type Tap interface {
	// Request sees bytes from the client.
	Request(data []byte)
	// Reply sees bytes from the server and returns how many to deliver, and
	// whether to cut the connection after them.
	Reply(data []byte) (deliver int, cut bool)
	// Close is called once, after every other call.
	Close()
}

// A Proxy is a set of routes that fail and heal together. The zero value is
// healthy and has none.
type Proxy struct {
	delay   atomic.Int64
	running sync.WaitGroup

	mu               sync.Mutex
	doors            []*door
	conns            map[*conn]struct{}
	healed           chan struct{} // not nil while dropping
	refusing, closed bool
}

// A door is a route's port, with no listener while connections are refused.
type door struct {
	Route
	port     port.Port
	listener net.Listener
}

// Listen opens a port on ip for route, and returns its number.
func (p *Proxy) Listen(ip string, route Route) (int, error) {
	reserved, err := port.Reserve(ip)
	if err != nil {
		return 0, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	d := &door{Route: route, port: reserved}
	p.doors = append(p.doors, d)
	return reserved.Number, p.open(d)
}

// Pipe opens a connection on route that needs no port.
func (p *Proxy) Pipe(route Route) (net.Conn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refusing || p.closed {
		return nil, syscall.ECONNREFUSED
	}
	theirs, ours := net.Pipe()
	p.serve(ours, route)
	return theirs, nil
}

// Delay holds everything that servers send from now on for d.
func (p *Proxy) Delay(d time.Duration) { p.delay.Store(int64(d)) }

// Reset cuts every connection.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reset()
}

// Refuse cuts every connection and closes the ports until Heal.
func (p *Proxy) Refuse() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refuse()
}

// Drop lets nothing through until Heal, not even the end of a connection.
func (p *Proxy) Drop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.healed == nil {
		p.healed = make(chan struct{})
	}
}

// Heal undoes Drop and Refuse. What was held back is delivered, as TCP would
// resend it; connections begun in the dark never reached a server, and are cut.
func (p *Proxy) Heal() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusing = false
	if p.healed != nil {
		close(p.healed)
		p.healed = nil
	}
	for c := range p.conns {
		if c.dark {
			c.reset()
		}
	}
	for _, d := range p.doors {
		if err := p.open(d); err != nil {
			return err
		}
	}
	return nil
}

// Close ends every connection and route, and waits for their goroutines.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.refuse()
	for _, d := range p.doors {
		d.port.Release()
	}
	p.doors, p.closed = nil, true
	p.mu.Unlock()
	p.running.Wait()
}

func (p *Proxy) reset() {
	for c := range p.conns {
		c.reset()
	}
}

func (p *Proxy) refuse() {
	p.refusing = true
	for _, d := range p.doors {
		if d.listener != nil {
			_ = d.listener.Close()
			d.listener = nil
		}
	}
	p.reset()
}

func (p *Proxy) open(d *door) error {
	if d.listener != nil {
		return nil
	}
	// A child process holds a copy of the port's last listener between fork and exec.
	listener, err := backoff.RetryWithData(
		func() (net.Listener, error) { return net.Listen("tcp", d.port.Addr) },
		backoff.WithMaxRetries(backoff.NewConstantBackOff(10*time.Millisecond), 200))
	if err != nil {
		return err
	}
	d.listener = listener
	p.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.admit(d, listener, client)
		}
	})
	return nil
}

func (p *Proxy) admit(d *door, listener net.Listener, client net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if d.listener == listener {
		p.serve(client, d.Route)
	} else {
		newConn(p, client, false).reset()
	}
}

// serve needs mu.
func (p *Proxy) serve(client net.Conn, route Route) {
	c := newConn(p, client, p.healed != nil)
	if p.conns == nil {
		p.conns = map[*conn]struct{}{}
	}
	p.conns[c] = struct{}{}
	p.running.Go(func() {
		c.serve(route)
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.conns, c)
	})
}

// awaitPassage waits out a Drop, and reports whether ctx is still live.
func (p *Proxy) awaitPassage(ctx context.Context) bool {
	p.mu.Lock()
	healed := p.healed
	p.mu.Unlock()
	if healed != nil {
		select {
		case <-healed:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
