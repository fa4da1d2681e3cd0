package supervisor

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/zkrecipes/zkrecipes/internal/errs"
)

// State is where a session stands. Package session documents the values.
type State string

// The states.
const (
	Connecting   State = "connecting"
	Connected    State = "connected"
	Reconnecting State = "reconnecting"
	Expired      State = "expired"
	Closed       State = "closed"
)

// Status is a State with its circumstances.
type Status struct {
	State   State
	Since   time.Time
	Session int64
	Server  string
	Cause   error
}

// Status is the latest status.
func (s *Supervisor) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status
}

// Health returns nil while connected and able to keep a lease, and otherwise says why not.
func (s *Supervisor) Health() error {
	status := s.Status()
	switch {
	case s.ctx.Err() != nil:
		return errs.ErrClosed
	case status.State == Connected && !s.isStarved():
		return nil
	case errs.Refusal(status.Cause):
		return fmt.Errorf("%w: %w", errs.ErrUnavailable, status.Cause)
	}
	return s.Unavailable()
}

func (s *Supervisor) isStarved() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status.State == Connected && s.zk.isStarved()
}

// Unavailable is the error for a call that no server answered in time.
func (s *Supervisor) Unavailable() error {
	if s.isStarved() {
		return fmt.Errorf("%w: %s answers too slowly to keep a lease; a round trip must stay below a tenth of the session timeout of %v",
			errs.ErrUnavailable, s.Status().Server, time.Duration(s.Timeout()))
	}
	err := fmt.Errorf("%w: no answer from %s", errs.ErrUnavailable, s.config.Servers)
	if cause := s.whyUnconnected(); cause != nil {
		// Not wrapped: an expiry in the chain would make this match ErrLost.
		return fmt.Errorf("%w (%s)", err, cause.Error())
	}
	return err
}

// whyUnconnected also knows of failed dials, which the status shows only after a whole session timeout.
func (s *Supervisor) whyUnconnected() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.status.Cause == nil && s.status.State != Connected && s.newest != nil {
		return s.newest.Conn.DialErr()
	}
	return s.status.Cause
}

// subscriber's functions run one at a time, and must not block.
type subscriber struct {
	tell   func(Status)
	done   func()
	detach func() bool
}

// Subscribe calls tell with the latest status and then each change of state, or of whether the
// servers refuse the session. It calls done when ctx ends or the session is closed.
func (s *Supervisor) Subscribe(ctx context.Context, tell func(Status), done func()) {
	sub := &subscriber{tell: tell, done: done}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subscribers[sub] = true
	sub.detach = context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.dismiss(sub)
	})
	s.tell(sub)
}

// publish sets the status, and the live ZooKeeper session if one is given.
func (s *Supervisor) publish(zk *ZKSession, status Status) {
	status.Since = time.Now()
	level := zap.WarnLevel
	if status.State == Connected || status.State == Closed {
		level = zap.InfoLevel
	}
	s.config.Log.Log(level, "session "+string(status.State), zap.String("session", fmt.Sprintf("%#x", uint64(status.Session))),
		zap.String("server", status.Server), zap.Error(status.Cause))

	s.mu.Lock()
	defer s.mu.Unlock()
	if zk != nil {
		s.zk = zk
	}
	repeated := s.status.State == status.State && errs.Refusal(s.status.Cause) == errs.Refusal(status.Cause)
	s.status = status
	close(s.changed)
	s.changed = make(chan struct{})
	if !repeated {
		for sub := range s.subscribers {
			s.tell(sub)
		}
	}
}

func (s *Supervisor) tell(sub *subscriber) {
	sub.tell(s.status)
	if s.status.State == Closed {
		s.dismiss(sub)
	}
}

func (s *Supervisor) dismiss(sub *subscriber) {
	if s.subscribers[sub] {
		delete(s.subscribers, sub)
		sub.detach()
		sub.done()
	}
}
