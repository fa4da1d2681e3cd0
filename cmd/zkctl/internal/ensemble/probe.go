// Package ensemble asks ZooKeeper's servers how they are, with no session, and says what is wrong with them.
package ensemble

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// Server is one server's answer.
type Server struct {
	// Name is its host:port in the connect string. Address is the same, unless that name stands for several servers.
	Name, Address string
	Role          Role
	// Stats is nil if it gave none.
	Stats *Stats
	// Err says why it counts as down.
	Err error

	at netip.AddrPort
}

// Prober is how to reach the servers.
type Prober struct {
	// TLS is nil for plain text.
	TLS *tls.Config
	// Patience is how long a server may take.
	Patience time.Duration
	// Dial is net.Dialer.DialContext.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// LookUp is net.Resolver.LookupNetIP.
	LookUp func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Ask returns the servers behind these host:port pairs, in their order and each once.
func (p Prober) Ask(ctx context.Context, names []string) (servers []Server) {
	ctx, cancel := context.WithTimeout(ctx, p.Patience)
	defer cancel()
	for _, s := range slices.Concat(inParallel(names, func(name string) []Server { return p.askName(ctx, name) })...) {
		if !s.at.IsValid() || !slices.ContainsFunc(servers, func(other Server) bool { return other.at == s.at }) {
			servers = append(servers, s)
		}
	}
	return servers
}

// askName takes each address of a name for a server, as a session does.
func (p Prober) askName(ctx context.Context, name string) []Server {
	host, port, _ := net.SplitHostPort(name) // the connect string has been checked
	ips, err := p.LookUp(ctx, "ip", host)
	if err != nil {
		return []Server{{Name: name, Address: name, Role: Down, Err: err}}
	}
	slices.SortFunc(ips, netip.Addr.Compare)
	servers := oneFamily(inParallel(ips, func(ip netip.Addr) Server {
		s := Server{Name: name, Address: net.JoinHostPort(ip.Unmap().String(), port)}
		s.at, _ = netip.ParseAddrPort(s.Address)
		s.Role, s.Stats, s.Err = p.askAddress(ctx, host, s.Address)
		s.Err = p.explain(ctx, s.Err)
		return s
	}))
	if len(servers) == 1 {
		servers[0].Address = name
	}
	return servers
}

// oneFamily keeps IPv4 or IPv6, whichever answers more, so that a server with both shows once.
func oneFamily(servers []Server) []Server {
	families, answers := map[bool][]Server{}, map[bool]int{}
	for _, s := range servers {
		is4 := s.at.Addr().Is4()
		families[is4] = append(families[is4], s)
		if s.Role != Down {
			answers[is4]++
		}
	}
	return families[len(families[true]) > 0 && answers[true] >= answers[false]]
}

func (p Prober) askAddress(ctx context.Context, host, address string) (Role, *Stats, error) {
	wire, err := p.Dial(ctx, "tcp", address)
	if err != nil {
		return Down, nil, err
	}
	defer wire.Close()
	defer context.AfterFunc(ctx, func() { _ = wire.Close() })()
	stream := wire
	if p.TLS != nil {
		config := p.TLS.Clone()
		config.ServerName = cmp.Or(config.ServerName, host)
		stream = tls.Client(wire, config)
	}
	if _, err := io.WriteString(stream, "srvr"); err != nil {
		return Down, nil, err
	}
	return readSrvr(stream)
}

// explain puts a failure in a few words.
func (p Prober) explain(ctx context.Context, err error) error {
	op, isOp := errors.AsType[*net.OpError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil && p.TLS == nil && (!isOp || op.Op != "dial"): // a TLS port waits for more than four bytes
		return fmt.Errorf("connected, but no answer in %v; it is frozen, or needs --tls", p.Patience)
	case ctx.Err() != nil:
		return fmt.Errorf("no answer in %v", p.Patience)
	case p.TLS == nil && (errors.Is(err, errSilent) || errors.Is(err, errStrange)):
		return fmt.Errorf("%w; it may need --tls, or be at its maxClientCnxns", err)
	case isOp && op.Addr != nil:
		return op.Err // without the address, which is shown anyway
	}
	return err
}

func inParallel[In, Out any](items []In, fn func(In) Out) []Out {
	results := make([]Out, len(items))
	var all sync.WaitGroup
	for i, item := range items {
		all.Go(func() { results[i] = fn(item) })
	}
	all.Wait()
	return results
}
