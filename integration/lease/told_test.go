package lease

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/session"
)

// round is the time between lease rounds.
const round = timeout / 8

// TestToldFirst strikes while leases rest on rounds, at every stage of a round.
func TestToldFirst(t *testing.T) {
	measure(t, func(t *testing.T, s *stage, holders int) []margins {
		// A session's rounds start when it opens, so this spreads the holders over one round.
		duels := make([]*duel, holders)
		start := time.Now()
		for i := range duels {
			time.Sleep(time.Until(start.Add(round * time.Duration(i) / time.Duration(holders))))
			duels[i] = startDuel(t, s, s.server(i))
		}
		opened := time.Now()
		for _, d := range duels {
			require.Eventually(t, func() bool { return d.hold.Err() != nil || d.hold.ValidUntil().After(opened.Add(timeout)) },
				testkit.Patience, 10*time.Millisecond, "no round renewed the lease")
			require.NoError(t, d.hold.Err(), "lost with no fault")
		}
		time.Sleep(rand.N(round))
		s.strike(t, duels)

		all := make([]margins, holders)
		for i, d := range duels {
			all[i] = d.finish(t)
		}
		return all
	})
}

// TestToldFirstAfterReconnect strikes while leases rest on only a handshake and one probe.
//
// The sessions are silent for T/2 first. If a handshake did not count as a touch on
// the leader, they would expire that much before their ValidUntil.
func TestToldFirstAfterReconnect(t *testing.T) {
	measure(t, func(t *testing.T, s *stage, holders int) []margins {
		duels, cut := make([]*duel, holders), make([]time.Time, holders)
		for i := range duels {
			// Cut at once, while the first lease is long enough to ride out the silence.
			duels[i] = startDuel(t, s, s.server(i))
			duels[i].link.Refuse()
			cut[i] = time.Now()
		}
		time.Sleep(time.Until(cut[0].Add(timeout / 2)))
		for _, d := range duels {
			require.Equal(t, session.Reconnecting, d.session.State())
			d.link.Heal()
		}
		connected := make([]time.Time, holders)
		for i, d := range duels {
			connected[i] = awaitConnected(t, d.session)
		}
		s.strike(t, duels)

		all := make([]margins, holders)
		for i, d := range duels {
			all[i] = d.finish(t)
			// Nothing on the old connection proves as much, and a round on the new one proves more.
			require.WithinRange(t, d.hold.ValidUntil(), cut[i].Add(timeout), connected[i].Add(timeout),
				"the last lease is not the handshake's")
		}
		return all
	})
}

// awaitConnected returns when s connected, which is after its probe was answered.
func awaitConnected(t *testing.T, s *session.Session) time.Time {
	t.Helper()
	for event := range s.Events(testkit.Context(t)) {
		if event.State == session.Connected {
			return event.Time
		}
	}
	require.FailNow(t, "the session did not reconnect")
	return time.Time{}
}
