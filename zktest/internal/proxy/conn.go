package proxy

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"sync"
	"time"
)

// A conn is one client's connection through the proxy.
type conn struct {
	proxy  *Proxy
	client net.Conn
	dark   bool // begun during a Drop
	ctx    context.Context
	cancel context.CancelFunc
}

// A chunk is one read's bytes, or with none the end of the stream.
type chunk struct {
	data []byte
	due  time.Time
}

func newConn(p *Proxy, client net.Conn, dark bool) *conn {
	ctx, cancel := context.WithCancel(context.Background())
	return &conn{proxy: p, client: client, dark: dark, ctx: ctx, cancel: cancel}
}

func (c *conn) close() {
	c.cancel()
	_ = c.client.Close()
}

func (c *conn) reset() {
	if tcp, is := c.client.(*net.TCPConn); is {
		_ = tcp.SetLinger(0)
	}
	c.close()
}

func (c *conn) serve(route Route) {
	defer c.close()
	if c.dark {
		_, _ = io.Copy(io.Discard, c.client)
		return
	}
	client := c.client
	if route.TLS != nil {
		secure := tls.Server(client, route.TLS)
		if secure.HandshakeContext(c.ctx) != nil {
			return
		}
		client = secure
	}
	server, err := route.Dial(c.ctx, client)
	if err != nil {
		c.proxy.awaitPassage(c.ctx)
		return
	}
	var tap Tap = noTap{}
	if route.Tap != nil {
		tap = route.Tap()
	}
	defer tap.Close()

	requests, replies := make(chan chunk, 1024), make(chan chunk, 1024)
	var pumps sync.WaitGroup
	pumps.Go(func() { c.read(client, requests, func() int64 { return 0 }) })
	pumps.Go(func() { c.read(server, replies, c.proxy.delay.Load) })
	pumps.Go(func() { c.write(client, replies, tap.Reply) })
	pumps.Go(func() {
		c.write(server, requests, func(data []byte) (int, bool) {
			tap.Request(data)
			return len(data), false
		})
	})
	<-c.ctx.Done()
	_ = server.Close()
	pumps.Wait()
}

// read stamps chunks as they arrive, so a delay does not add up along a pipeline.
func (c *conn) read(from net.Conn, queue chan<- chunk, delay func() int64) {
	buf := make([]byte, 32<<10)
	for {
		// An error that comes with data comes again on the next read.
		n, _ := from.Read(buf)
		select {
		case queue <- chunk{bytes.Clone(buf[:n]), time.Now().Add(time.Duration(delay()))}:
		case <-c.ctx.Done():
			return
		}
		if n == 0 {
			return
		}
	}
}

func (c *conn) write(to net.Conn, queue <-chan chunk, inspect func([]byte) (int, bool)) {
	defer c.close()
	for {
		var next chunk
		select {
		case next = <-queue:
		case <-c.ctx.Done():
			return
		}
		if wait := time.Until(next.due); wait > 0 {
			select {
			case <-time.After(wait):
			case <-c.ctx.Done():
			}
		}
		if !c.proxy.awaitPassage(c.ctx) || len(next.data) == 0 {
			return
		}
		n, cut := inspect(next.data)
		// After a failed write the other direction finds the end, behind its own data.
		_, _ = to.Write(next.data[:n])
		if cut {
			return
		}
	}
}

type noTap struct{}

func (noTap) Request([]byte)                {}
func (noTap) Reply(data []byte) (int, bool) { return len(data), false }
func (noTap) Close()                        {}
