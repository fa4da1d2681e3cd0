package zktest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/zkrecipes/zkrecipes/zktest/internal/protocol"
	"github.com/zkrecipes/zkrecipes/zktest/internal/proxy"
)

// A relay carries the connections that one server opens to another through this
// process, where they can be dropped with no firewall and no privilege.
type relay struct {
	proxy.Proxy
	from, to *Server
}

// connectPeers returns the lines of zoo.cfg by which s finds the ensemble.
func (s *Server) connectPeers() (map[string]string, error) {
	e, lines := s.ensemble, map[string]string{}
	if len(e.servers) == 1 {
		return lines, nil
	}
	for _, peer := range e.servers {
		name, quorum, election := peer.host.PeerIP, peer.host.Quorum.Port, peer.host.Election.Port
		if peer != s && !e.settings.fullStrength {
			r := &relay{from: s, to: peer}
			e.relays = append(e.relays, r)
			e.onClose(func() error { r.Close(); return nil })
			var err error
			quorum, err = r.Listen(s.host.RelayIP, proxy.Route{Dial: r.dialLeader})
			if err != nil {
				return nil, err
			}
			election, err = r.Listen(s.host.RelayIP, proxy.Route{Dial: r.dialVoter})
			if err != nil {
				return nil, err
			}
			name = s.host.RelayName
		}
		lines[fmt.Sprintf("server.%d", peer.id)] = fmt.Sprintf("%s:%d:%d", name, quorum, election)
	}
	return lines, nil
}

// setIsolated needs the ensemble's mutex.
func (s *Server) setIsolated(isolated bool) error {
	if isolated && len(s.ensemble.relays) == 0 {
		return errors.New("needs WithServers(3), without WithFullStrength")
	}
	s.isolated = isolated
	for _, r := range s.ensemble.relays {
		if r.from.isolated || r.to.isolated {
			r.Drop()
		} else if err := r.Heal(); err != nil {
			return err
		}
	}
	return nil
}

func (r *relay) dialVoter(ctx context.Context, from net.Conn) (net.Conn, error) {
	hello, err := protocol.ReadElectionHello(from)
	if err != nil {
		return nil, err
	}
	return greet(ctx, r.to.host.Election.Addr, hello)
}

// dialLeader keeps trying until the leader answers. A follower often calls
// before its new leader listens, and would itself try again if refused; but we
// have accepted its call, and hanging up would start another election.
func (r *relay) dialLeader(ctx context.Context, from net.Conn) (net.Conn, error) {
	hello, err := protocol.ReadFollowerHello(from)
	if err != nil {
		return nil, err
	}
	return backoff.RetryWithData(func() (net.Conn, error) {
		conn, err := greet(ctx, r.to.host.Quorum.Addr, hello)
		if err != nil {
			return nil, err
		}
		answer := bufio.NewReader(conn)
		if _, err := answer.Peek(1); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
		return peekedConn{conn, answer}, nil
	}, backoff.WithContext(backoff.WithMaxRetries(backoff.NewConstantBackOff(50*time.Millisecond), 30), ctx))
}

// greet opens a connection that lasts no longer than ctx, and sends hello.
func greet(ctx context.Context, addr string, hello []byte) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	_, err = conn.Write(hello)
	return conn, err
}

type peekedConn struct {
	net.Conn
	reader io.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
