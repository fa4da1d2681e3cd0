package zktest

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"

	"github.com/zkrecipes/zkrecipes/internal/wire"
	"github.com/zkrecipes/zkrecipes/zktest/internal/protocol"
)

// Expire ends every session that has come through the link, without waiting for
// its timeout, and returns once the ensemble has confirmed it. The client learns
// when it next reaches a server. Expire needs a quorum but not a healthy link.
func (l *Link) Expire() error {
	l.expiring <- struct{}{}
	defer func() { <-l.expiring }()
	l.mu.Lock()
	sessions := slices.Collect(maps.Keys(l.sessions))
	l.mu.Unlock()
	if len(sessions) == 0 {
		return errors.New("expire: no new session has come through the link")
	}
	for _, session := range sessions {
		if err := l.ensemble.expire(session); err != nil {
			return err
		}
		l.mu.Lock()
		delete(l.sessions, session)
		l.mu.Unlock()
	}
	return nil
}

// awaitExpiry waits for a call of Expire that is under way.
func (l *Link) awaitExpiry() {
	l.expiring <- struct{}{}
	<-l.expiring
}

// expire closes the session as its owner would, until the leader denies knowing it.
func (e *Ensemble) expire(session wire.Session) error {
	return e.await(context.Background(), "a session to end", func(ctx context.Context) error {
		leader, err := e.findLeader(ctx)
		for gone := false; err == nil && !gone; {
			err = leader.converse(ctx, func(conn net.Conn) (err error) {
				gone, err = protocol.CloseSession(conn, session, e.settings.passkey())
				return err
			})
		}
		return err
	})
}
