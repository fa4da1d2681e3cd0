package zktest

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"
)

// exchangeTimeout bounds one short conversation with a server.
const exchangeTimeout = 5 * time.Second

// Stats are one server's counters.
type Stats struct {
	Version    string // such as "3.8.0"
	Znodes     int    // ZooKeeper's own included
	Ephemerals int
	Sessions   int // of the whole ensemble
	Watches    int // set through this server
	Requests   int // packets received since it began to serve; a ping or a call of Stats is one
}

// Stats returns the server's counters, or an error if it is not serving.
func (s *Server) Stats() (Stats, error) {
	report, err := s.monitor(context.Background())
	if err != nil {
		return Stats{}, err
	}
	if len(report) == 0 {
		return Stats{}, fmt.Errorf("%v is not serving", s)
	}
	version, _, _ := strings.Cut(report["version"], "-")
	return Stats{
		Version:    version,
		Znodes:     report.number("znode_count"),
		Ephemerals: report.number("ephemerals_count"),
		Sessions:   report.number("global_sessions"),
		Watches:    report.number("watch_count"),
		Requests:   report.number("packets_received"),
	}, nil
}

// A report is the answer to the four-letter word mntr, empty if the server
// listens but does not serve.
type report map[string]string

func (r report) number(key string) int {
	n, _ := strconv.Atoi(r[key])
	return n
}

func (s *Server) monitor(ctx context.Context) (report, error) {
	r := report{}
	err := s.converse(ctx, func(conn net.Conn) error {
		if _, err := io.WriteString(conn, "mntr"); err != nil {
			return err
		}
		lines := bufio.NewScanner(conn)
		for lines.Scan() {
			// A server that is starting up may say this and never hang up.
			if strings.Contains(lines.Text(), "not currently serving") {
				return nil
			}
			if key, value, ok := strings.Cut(lines.Text(), "\t"); ok {
				r[strings.TrimPrefix(key, "zk_")] = value
			}
		}
		if len(r) == 0 {
			return cmp.Or(lines.Err(), io.ErrUnexpectedEOF)
		}
		return lines.Err()
	})
	return r, err
}

// converse runs talk on a connection of its own.
func (s *Server) converse(ctx context.Context, talk func(net.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	conn, err := s.dial(ctx)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		err = talk(conn)
	}
	if err != nil {
		return fmt.Errorf("ask %v: %w", s, err)
	}
	return nil
}

func (s *Server) dial(ctx context.Context) (net.Conn, error) {
	if client := s.ensemble.TLS(); client != nil {
		return (&tls.Dialer{Config: client.Config}).DialContext(ctx, "tcp", s.Addr())
	}
	return s.process.Dial(ctx)
}
