// Package supervisor keeps one ZooKeeper session alive at a time. It renews the
// session's lease, replaces the session when it ends, and reports its state.
package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
	"go.uber.org/zap"

	"github.com/zkrecipes/zkrecipes/internal/clock"
	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/lease"
	"github.com/zkrecipes/zkrecipes/internal/notify"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
	"github.com/zkrecipes/zkrecipes/metrics"
)

// Config is a session's settings.
type Config struct {
	zkconn.Config
	Metrics metrics.Recorder
	// Background makes Open return before there is a connection.
	Background bool
	// HasLogger is false if Log is the default, which discards everything.
	HasLogger bool
}

// Supervisor runs a series of ZKSessions.
type Supervisor struct {
	config  Config
	ctx     context.Context
	close   context.CancelCauseFunc
	stopped chan struct{}

	anchorWarning sync.Once

	mu          sync.Mutex
	zk          *ZKSession // the newest that connected, if any has
	newest      *ZKSession // connected or not
	status      Status
	changed     chan struct{}
	subscribers map[*subscriber]bool

	cleanupCount int
	cleanupsDone notify.Condition
}

// Open returns once a session is connected. It gives up when ctx ends, or after
// the session timeout. With Background it waits for nothing.
func Open(ctx context.Context, config Config) (*Supervisor, error) {
	s := &Supervisor{
		config: config, stopped: make(chan struct{}),
		status: Status{State: Connecting, Since: time.Now()}, changed: make(chan struct{}), subscribers: map[*subscriber]bool{},
	}
	s.ctx, s.close = context.WithCancelCause(context.Background())
	go s.run()
	if config.Background && ctx.Err() == nil {
		return s, nil
	}
	bounded, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	_, err := s.Live(bounded)
	if err == nil {
		return s, nil
	}
	s.Close()
	if errs.Refusal(err) && ctx.Err() == nil {
		return nil, err
	}
	if ended := errs.OfContext(ctx); ended != nil {
		return nil, fmt.Errorf("%w: %w", ended, s.Unavailable())
	}
	return nil, s.Unavailable()
}

// Close ends every hold and wait, gives holders their grace, and ends the session.
func (s *Supervisor) Close() {
	s.waitForCleanups()
	s.close(errs.ErrClosed)
	<-s.stopped
}

// Live returns the live session, connected or not, and waits if there is none.
func (s *Supervisor) Live(ctx context.Context) (*ZKSession, error) {
	for {
		s.mu.Lock()
		zk, cause, changed := s.zk, s.status.Cause, s.changed
		s.mu.Unlock()
		switch {
		case s.ctx.Err() != nil:
			return nil, errs.ErrClosed
		case zk != nil && zk.ctx.Err() == nil:
			return zk, nil
		case errs.Refusal(cause):
			return nil, cause
		}
		select {
		case <-changed:
		case <-s.ctx.Done():
		case <-ctx.Done():
			return nil, errs.OfContext(ctx)
		}
	}
}

// Context ends at the start of Close.
func (s *Supervisor) Context() context.Context { return s.ctx }

// Report logs a failure that no caller is there to be told of. A session without a logger is not silent about those.
func (s *Supervisor) Report(message, path string, err error) {
	if s.config.Log.Core().Enabled(zap.ErrorLevel) {
		s.config.Log.Error(message, zap.String("path", path), zap.Error(err))
	} else {
		slog.Error(message, "path", path, "error", err)
	}
}

// Warn logs a warning to the session's logger, or to slog.Default if it has none.
func (s *Supervisor) Warn(message, path string, err error) {
	if s.config.HasLogger {
		s.config.Log.Warn(message, zap.String("path", path), zap.Error(err))
	} else {
		slog.Warn(message, "path", path, "error", err)
	}
}

// Timeout is the negotiated session timeout, and before the first connection the one asked for.
func (s *Supervisor) Timeout() lease.Timeout {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.zk == nil {
		return lease.Timeout(s.config.Timeout)
	}
	return s.zk.Timeout()
}

// run opens one session after another.
func (s *Supervisor) run() {
	defer close(s.stopped)
	var closing sync.WaitGroup
	// The jitter keeps a fleet whose sessions expired together from returning together.
	pause := backoff.NewExponentialBackOff(backoff.WithInitialInterval(s.config.Timeout/200),
		backoff.WithMaxInterval(s.config.Timeout/2), backoff.WithMaxElapsedTime(0))
	var cause error
	for s.ctx.Err() == nil {
		zk := s.newZKSession()
		s.mu.Lock()
		s.newest = zk
		s.mu.Unlock()
		refusal := s.supervise(zk)
		closing.Go(zk.close)
		if s.zk == zk {
			cause = nil // it connected, so what went wrong before is over
		}
		cause = cmp.Or(refusal, zk.Conn.DialErr(), cause)
		state := Expired
		if s.zk == nil {
			state = Connecting
		}
		if s.ctx.Err() == nil {
			s.publish(nil, Status{State: state, Cause: cause})
		}
		if refusal == nil {
			pause.Reset() // the dialer has paced itself
		}
		clock.Sleep(s.ctx, pause.NextBackOff())
	}
	closing.Wait()
	s.publish(nil, Status{State: Closed, Cause: cause})
}

// supervise follows one session from connection to connection, until it ends. It
// returns the servers' refusal, if that was the end.
func (s *Supervisor) supervise(zk *ZKSession) (refusal error) {
	// Expiry is learned only from a server, and an ensemble that has lost its data
	// never says so: it hangs up on a client that is ahead of it.
	giveUp := time.NewTimer(s.config.Timeout)
	defer giveUp.Stop()
	for zk.ctx.Err() == nil {
		select {
		case link := <-zk.Conn.Links():
			worked := s.follow(zk, link)
			if worked {
				giveUp.Reset(time.Duration(zk.Timeout()))
			}
		case <-giveUp.C:
			zk.end(errs.ErrExpired)
		case <-zk.ctx.Done():
		}
	}
	if cause := context.Cause(zk.ctx); errs.Refusal(cause) {
		return cause
	}
	return nil
}

// follow uses one connection for as long as it works, and reports whether it ever did.
func (s *Supervisor) follow(zk *ZKSession, link *zkconn.Link) (worked bool) {
	err := zk.proveLease(link)
	worked = err == nil
	if worked {
		s.connected(zk, link)
		err = zk.renewLease(link)
	} else if errs.Refusal(err) && s.zk != zk {
		zk.end(err)
	}
	if zk.ctx.Err() != nil || zk.Conn.Err() != nil {
		return worked // the link stays, for the last deletes
	}
	link.Close()
	if worked {
		s.publish(nil, Status{State: Reconnecting, Session: zk.Conn.ID(), Cause: err})
	}
	return worked
}

func (s *Supervisor) connected(zk *ZKSession, link *zkconn.Link) {
	// Only this goroutine writes s.zk.
	if s.zk != nil {
		s.config.Metrics.Reconnected(s.zk != zk)
	}
	if s.zk != zk && link.Timeout != s.config.Timeout.Truncate(time.Millisecond) {
		s.config.Log.Warn("the server changed the session timeout",
			zap.Duration("asked", s.config.Timeout), zap.Duration("granted", link.Timeout))
	}
	s.publish(zk, Status{State: Connected, Session: zk.Conn.ID(), Server: link.Server})
}
