package zkconn

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"
)

// Directory turns the names of a connect string into servers: each address of a name is one.
// It outlives a session, and remembers the addresses for when lookups fail.
type Directory struct {
	lookUp func(ctx context.Context, host string) ([]string, error)

	mu      sync.Mutex
	entries []*entry
}

type entry struct {
	name      string // host:port
	addresses []string
	err       error // of the last lookup
}

// server is one address of a name.
type server struct{ name, address string }

// NewDirectory returns the directory of these host:port pairs.
func NewDirectory(names []string, lookUp func(ctx context.Context, host string) ([]string, error)) *Directory {
	d := &Directory{lookUp: lookUp}
	for _, name := range names {
		d.entries = append(d.entries, &entry{name: name})
	}
	return d
}

// Unresolved returns a directory of the same names that leaves looking them up to the dialer.
func (d *Directory) Unresolved() *Directory {
	return NewDirectory(d.names(), func(_ context.Context, host string) ([]string, error) { return []string{host}, nil })
}

// String lists the names.
func (d *Directory) String() string { return strings.Join(d.names(), ",") }

func (d *Directory) names() []string {
	names := make([]string, len(d.entries))
	for i, e := range d.entries {
		names[i] = e.name
	}
	return names
}

// resolve looks up all names, and returns their servers in random order, or else why there are none.
// Once it knows some server it waits only briefly, and a later answer serves the next call.
func (d *Directory) resolve(ctx context.Context, timeout time.Duration) ([]server, error) {
	answers := make(chan struct{}, len(d.entries))
	for _, e := range d.entries {
		go func() {
			bounded, cancel := context.WithTimeout(ctx, timeout/2)
			defer cancel()
			d.refresh(bounded, e)
			answers <- struct{}{}
		}()
	}
	brief := time.After(timeout / 100)
	for left, late := len(d.entries), false; left > 0; {
		select {
		case <-answers:
			left--
		case <-brief:
			late = true
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if servers, _ := d.known(); late && servers != nil {
			return servers, nil
		}
	}
	return d.known()
}

func (d *Directory) refresh(ctx context.Context, e *entry) {
	host, port, _ := net.SplitHostPort(e.name)
	hosts := []string{host}
	_, err := netip.ParseAddr(host)
	if err != nil {
		hosts, err = d.lookUp(ctx, host)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	e.err = err
	if err == nil {
		e.addresses = nil
		for _, ip := range hosts {
			e.addresses = append(e.addresses, net.JoinHostPort(ip, port))
		}
	}
}

func (d *Directory) known() (servers []server, _ error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	someResolve := slices.ContainsFunc(d.entries, func(e *entry) bool { return e.err == nil && e.addresses != nil })
	failure := errors.New("no name has an address")
	for _, e := range d.entries {
		if e.err != nil {
			failure = e.err
		}
		// A name that has gone while others resolve may have left its address to a stranger.
		if dns, is := errors.AsType[*net.DNSError](e.err); is && dns.IsNotFound && someResolve {
			continue
		}
		for _, address := range e.addresses {
			if !slices.ContainsFunc(servers, func(s server) bool { return s.address == address }) {
				servers = append(servers, server{e.name, address})
			}
		}
	}
	if servers == nil {
		return nil, failure
	}
	rand.Shuffle(len(servers), func(i, j int) { servers[i], servers[j] = servers[j], servers[i] })
	return servers, nil
}
