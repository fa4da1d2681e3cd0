package zktest

import (
	"context"
	"fmt"
	"net"
	"slices"

	"github.com/zkrecipes/zkrecipes/zktest/internal/host"
)

// A Server is one member of an ensemble. Putting it in a state that it is
// already in does nothing.
type Server struct {
	ensemble *Ensemble
	id       int
	addr     string
	process  process
	host     *host.Host // nil in memory

	// Guarded by the ensemble's mutex.
	running, paused, isolated bool
}

// A process is what serves: a JVM, or its imitation in memory.
type process interface {
	// Format leaves a stopped server with the data that it first started with.
	Format() error
	Start() error
	Kill() error
	Freeze() error
	Thaw() error
	Alive() bool
	Dial(context.Context) (net.Conn, error)
	Log() string
	Close() error
}

// Addr returns the address that clients connect to. A restart keeps it.
func (s *Server) Addr() string { return s.addr }

// String names the server by its id and address.
func (s *Server) String() string { return fmt.Sprintf("server %d (%s)", s.id, s.Addr()) }

// Stop kills the server as a crash would, and returns once it is gone. Its data stays.
func (s *Server) Stop() error {
	return s.change("stop", func() error {
		s.running, s.paused = false, false
		return s.process.Kill()
	})
}

// Start starts a stopped server. It returns once the server serves clients or,
// if no quorum is within its reach, once it listens.
func (s *Server) Start() error {
	if err := s.spawn(); err != nil {
		return err
	}
	ctx, e := context.Background(), s.ensemble
	if healthy := e.healthy(); e.isMajority(healthy) && slices.Contains(healthy, s) {
		return e.AwaitQuorum(ctx)
	}
	return e.await(ctx, s.String()+" to listen", func(ctx context.Context) error {
		_, err := s.monitor(ctx)
		return err
	})
}

// Restart is Stop and then Start.
func (s *Server) Restart() error {
	if err := s.Stop(); err != nil {
		return err
	}
	return s.Start()
}

// Pause freezes a running server, as a long garbage collection would. Its
// connections stay open and new ones are accepted, but nothing is answered.
func (s *Server) Pause() error {
	return s.change("pause", func() error {
		if !s.running {
			return nil
		}
		s.paused = true
		return s.process.Freeze()
	})
}

// Resume undoes Pause. It does not wait for the server to catch up.
func (s *Server) Resume() error {
	return s.change("resume", func() error {
		if !s.paused {
			return nil
		}
		s.paused = false
		return s.process.Thaw()
	})
}

// Isolate silently cuts the server off from its peers. It goes on answering its
// clients' reads and pings, and a leader keeps its followers waiting, until
// syncLimit has passed: 15 s by default.
func (s *Server) Isolate() error {
	return s.change("isolate", func() error { return s.setIsolated(true) })
}

// Rejoin undoes Isolate. It does not wait for the server to catch up.
func (s *Server) Rejoin() error {
	return s.change("rejoin", func() error { return s.setIsolated(false) })
}

func (s *Server) spawn() error {
	return s.change("start", func() error {
		if s.running {
			return nil
		}
		s.running = true
		return s.process.Start()
	})
}

func (s *Server) change(verb string, apply func() error) error {
	s.ensemble.mu.Lock()
	defer s.ensemble.mu.Unlock()
	if err := apply(); err != nil {
		return fmt.Errorf("%s %v: %w", verb, s, err)
	}
	return nil
}

func (s *Server) close() error {
	if s.process == nil {
		return nil
	}
	return s.process.Close()
}
