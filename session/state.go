package session

import (
	"context"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/supervisor"
)

// backlog is how many events wait for a slow reader.
const backlog = 16

// State is where a session stands. Holders need not follow it: a hold's context
// says all that matters to them. It is a string: the constant's name in lower case.
type State = supervisor.State

// The states of a session.
const (
	// Connecting means that no server has accepted the session yet. See [WithBackgroundConnect].
	Connecting State = supervisor.Connecting
	// Connected means that a server is answering.
	Connected State = supervisor.Connected
	// Reconnecting means that the connection was lost. Holds last while the lease does.
	Reconnecting State = supervisor.Reconnecting
	// Expired means that the ZooKeeper session has ended, and another is being opened.
	Expired State = supervisor.Expired
	// Closed is final.
	Closed State = supervisor.Closed
)

// Event is a change of [State]. A state is repeated if the servers start or cease to refuse the session.
type Event struct {
	State State
	Time  time.Time
	// SessionID is ZooKeeper's id for the session, while there is one.
	SessionID int64
	// Server is the one connected to.
	Server string
	// Err is why there is no connection, if that is known.
	Err error
}

// State returns the current state.
func (s *Session) State() State { return s.supervisor().Status().State }

// Events delivers the current state and then each change. The channel is closed
// when ctx ends, or after [Closed]. A slow reader holds nothing up: it misses the
// oldest events, and never the latest.
func (s *Session) Events(ctx context.Context) <-chan Event {
	events := make(chan Event, backlog)
	s.supervisor().Subscribe(ctx, func(status supervisor.Status) {
		if len(events) == backlog {
			select {
			case <-events:
			default:
			}
		}
		events <- Event{status.State, status.Since, status.Session, status.Server, status.Cause}
	}, func() { close(events) })
	return events
}
