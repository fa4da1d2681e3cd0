// Package memory imitates one ZooKeeper server, for tests. It speaks the wire format over pipes,
// and waits only on channels and timers, so its time is virtual under testing/synctest.
//
// The conformance test in package zktest holds it to a real server's replies and events.
package memory

import (
	"context"
	"fmt"
	"net"
	"sync"
	"syscall"
	"time"
)

// Config is the settings that it imitates.
type Config struct {
	Tick time.Duration
	// Reaping is the period at which empty containers go.
	Reaping time.Duration
	// Buffer is the largest request.
	Buffer int
	// Sequences are nodes that exist from the start, with the number of their next sequential child.
	Sequences map[string]int32
}

// Server starts stopped, and with no data but Config's.
type Server struct {
	config  Config
	serving sync.WaitGroup

	// mu guards everything, and no I/O happens under it.
	mu       sync.Mutex
	running  bool
	thawed   chan struct{} // not nil while frozen
	tree     *tree
	sessions map[int64]*session
	lastID   int64
	conns    map[*conn]bool
	watches  watches
	reaper   *time.Timer
	packets  int
}

// New returns a server.
func New(config Config) *Server {
	return &Server{config: config, tree: newTree(config.Sequences), sessions: map[int64]*session{}, conns: map[*conn]bool{}, watches: watches{}}
}

// Format drops the data and sessions of a stopped server.
func (s *Server) Format() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tree, s.sessions = newTree(s.config.Sequences), map[int64]*session{}
	return nil
}

// Start serves, and gives every session a full timeout.
func (s *Server) Start() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running, s.packets = true, 0
	for _, session := range s.sessions {
		s.touch(session)
	}
	s.reaper = time.AfterFunc(s.config.Reaping, s.reap)
	return nil
}

// Kill hangs up on everybody, and keeps the data.
func (s *Server) Kill() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.running {
		return nil
	}
	s.running = false
	s.reaper.Stop()
	for _, session := range s.sessions {
		session.expiry.Stop()
	}
	for c := range s.conns {
		s.hangUp(c)
		_ = c.pipe.Close() // without sending what is pending
	}
	s.thaw()
	return nil
}

// Freeze stops all answers and expiries until Thaw.
func (s *Server) Freeze() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.thawed == nil {
		s.thawed = make(chan struct{})
	}
	return nil
}

// Thaw undoes Freeze.
func (s *Server) Thaw() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.thaw()
	return nil
}

func (s *Server) thaw() {
	if s.thawed != nil {
		close(s.thawed)
		s.thawed = nil
	}
}

// step runs work under the lock once the server is not frozen, unless it has been killed.
func (s *Server) step(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.thawed != nil {
		thawed := s.thawed
		s.mu.Unlock()
		<-thawed
		s.mu.Lock()
	}
	if s.running {
		work()
	}
}

// Alive is always true: it cannot crash by itself.
func (*Server) Alive() bool { return true }

// Log lists the nodes, which is what a failed test wants to know.
func (s *Server) Log() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tree.String()
}

// Close kills the server and waits for its goroutines.
func (s *Server) Close() error {
	defer s.serving.Wait()
	return s.Kill()
}

// Dial returns a new connection to the server.
func (s *Server) Dial(context.Context) (net.Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.running {
		return nil, syscall.ECONNREFUSED
	}
	theirs, ours := net.Pipe()
	c := newConn(ours)
	s.conns[c] = true
	s.serving.Go(func() { s.read(c) })
	s.serving.Go(func() { s.write(c) })
	return theirs, nil
}

// reap deletes the containers that have had children and have none.
func (s *Server) reap() {
	s.step(func() {
		for _, path := range s.tree.reapable() {
			s.discard(path)
		}
		s.reaper.Reset(s.config.Reaping)
	})
}

// discard deletes nodes in one transaction, on the server's own authority.
func (s *Server) discard(paths ...string) {
	txn := s.tree.begin()
	for _, path := range paths {
		txn.remove(path)
	}
	s.watches.fire(txn.events)
}

// monitor answers the four-letter word mntr.
func (s *Server) monitor() []byte {
	ephemerals := 0
	for _, n := range s.tree.nodes {
		if n.EphemeralOwner != 0 {
			ephemerals++
		}
	}
	return fmt.Appendf(nil, "zk_version\tmemory\nzk_server_state\tstandalone\nzk_znode_count\t%d\nzk_ephemerals_count\t%d\n"+
		"zk_global_sessions\t%d\nzk_watch_count\t%d\nzk_packets_received\t%d\n",
		len(s.tree.nodes), ephemerals, len(s.sessions), s.watches.count(), s.packets)
}
