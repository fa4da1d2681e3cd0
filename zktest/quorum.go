package zktest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	// patience bounds every wait, so that a test fails with a reason before it times out.
	patience     = time.Minute
	pollInterval = 50 * time.Millisecond
)

// AwaitQuorum waits, for a minute at most, until every server that is not
// stopped, paused or isolated serves clients under one leader among them.
func (e *Ensemble) AwaitQuorum(ctx context.Context) error {
	_, err := e.awaitLeader(ctx)
	return err
}

// Leader waits as AwaitQuorum does and returns the leader. A lone server leads.
func (e *Ensemble) Leader() (*Server, error) { return e.awaitLeader(context.Background()) }

// Followers waits as AwaitQuorum does and returns the servers that follow.
func (e *Ensemble) Followers() ([]*Server, error) {
	leader, err := e.Leader()
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(e.healthy(), func(s *Server) bool { return s == leader }), nil
}

func (e *Ensemble) awaitLeader(ctx context.Context) (leader *Server, err error) {
	err = e.await(ctx, "a quorum", func(ctx context.Context) (err error) {
		leader, err = e.findLeader(ctx)
		return err
	})
	return leader, err
}

func (e *Ensemble) findLeader(ctx context.Context) (*Server, error) {
	healthy := e.healthy()
	if !e.isMajority(healthy) {
		return nil, errors.New("most servers are stopped, paused or isolated")
	}
	var leaders []*Server
	for _, s := range healthy {
		report, err := s.monitor(ctx)
		if err != nil {
			return nil, err
		}
		switch report["server_state"] {
		case "follower":
		case "leader", "standalone":
			if report.number("synced_followers") < len(healthy)-1 {
				return nil, fmt.Errorf("%v lacks a follower", s)
			}
			leaders = append(leaders, s)
		default:
			return nil, fmt.Errorf("%v is not serving", s)
		}
	}
	if len(leaders) != 1 {
		return nil, fmt.Errorf("%d leaders", len(leaders))
	}
	return leaders[0], nil
}

// healthy returns the servers that are under no fault.
func (e *Ensemble) healthy() []*Server {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.DeleteFunc(e.Servers(), func(s *Server) bool { return !s.running || s.paused || s.isolated })
}

func (e *Ensemble) isMajority(servers []*Server) bool { return 2*len(servers) > len(e.servers) }

// await polls check until it passes, and gives up early if a server crashed.
func (e *Ensemble) await(ctx context.Context, what string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if crash := e.crashed(); crash != nil {
			return crash
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w: %w", what, ctx.Err(), err)
		case <-time.After(pollInterval):
		}
	}
}

func (e *Ensemble) crashed() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, s := range e.servers {
		if s.running && !s.process.Alive() {
			return fmt.Errorf("%v exited", s)
		}
	}
	return nil
}
