package supervisor

import (
	"context"
	"time"
)

// StartCleanup runs fn in the background as Block does, for work that must outlast a ZooKeeper session.
// Close waits up to T/10 for it. Its error is discarded.
func (s *Supervisor) StartCleanup(fn func(context.Context, *ZKSession) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanupCount++
	go func() {
		_ = s.Block(context.Background(), fn)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.cleanupCount--
		if s.cleanupCount == 0 {
			s.cleanupsDone.Broadcast()
		}
	}()
}

func (s *Supervisor) waitForCleanups() {
	s.mu.Lock()
	isPending, done := s.cleanupCount > 0, s.cleanupsDone.Listen()
	s.mu.Unlock()
	if isPending {
		select {
		case <-done:
		case <-time.After(s.Timeout().Grace()):
		}
	}
}
