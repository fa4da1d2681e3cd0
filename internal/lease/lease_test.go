package lease

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const timeout = 6 * time.Second

func at(seconds float64) time.Time {
	return time.Unix(0, 0).Add(time.Duration(seconds * float64(time.Second)))
}

func opened() *Lease {
	l := new(Lease)
	l.Connected(1, at(0), Timeout(timeout))
	l.Committed(l.Pending(), 1, at(0))
	return l
}

func TestEveryStepOfAProofIsNeeded(t *testing.T) {
	l := opened()
	l.Touched(at(1), at(1.5))
	require.False(t, l.Committed(l.Pending(), 1, at(3.4)), "no sync")
	l.Synced(at(3.4))
	early := l.Pending()
	require.False(t, l.Committed(early, 1, at(3.4)), "the gap runs from the answer")
	l.Synced(at(3.5))
	require.Equal(t, at(5.94), l.Until(), "no write")
	require.False(t, l.Committed(early, 1, at(4)), "the write was sent before the sync's answer")
	require.False(t, l.Committed(l.Pending(), 2, at(4)), "another connection")
	require.True(t, l.Committed(l.Pending(), 1, at(4)))
	require.Equal(t, at(6.94), l.Until())
}

func TestAReconnectForgetsTouchesAndKeepsTheSmallestTimeout(t *testing.T) {
	l := opened()
	l.Touched(at(2.5), at(2.5))
	l.Connected(2, at(2), Timeout(2*timeout))
	l.Synced(at(5))
	require.True(t, l.Committed(l.Pending(), 2, at(5)))
	require.Equal(t, at(7.94), l.Until())
}

func TestAfterALapseAHandshakeTakesTwoWritesInARow(t *testing.T) {
	l := opened()
	l.Connected(2, at(7), Timeout(timeout))
	first, alongside := l.Pending(), l.Pending()
	require.False(t, l.Committed(first, 2, at(7)))
	require.False(t, l.Committed(alongside, 2, at(7)))
	require.True(t, l.Committed(l.Pending(), 2, at(7)))
}

// leastLeft plays rounds on the fixed clock, with trips of up to this length. It returns the least
// time that holders had left before their notice, and requires that no proof skipped the gap.
func leastLeft(t *testing.T, longest time.Duration) time.Duration {
	random := rand.New(rand.NewPCG(3, 4))
	trip := func() time.Duration { return longest - time.Duration(random.Int64N(int64(longest/10))) }
	type event struct {
		at time.Time
		do func(now time.Time)
	}
	var due []event
	schedule := func(at time.Time, do func(time.Time)) {
		i, _ := slices.BinarySearchFunc(due, at, func(e event, at time.Time) int { return e.at.Compare(at) })
		due = slices.Insert(due, i, event{at, do})
	}
	l, least := opened(), timeout
	connected := at(0).Add(4 * longest) // TCP, TLS, the handshake and the probe
	for round := range 2000 {
		sent := connected.Add(time.Duration(round) * l.Timeout().Round())
		schedule(sent.Add(trip()), func(answered time.Time) {
			l.Synced(sent)
			l.Touched(sent, answered)
			proof := l.Pending()
			schedule(answered.Add(trip()), func(now time.Time) {
				least = min(least, l.Until().Sub(now)-l.Timeout().Notice())
				if l.Committed(proof, 1, now) {
					require.Less(t, l.Until().Sub(sent), timeout-timeout/3)
				}
			})
		})
	}
	for len(due) > 0 {
		next := due[0]
		due = due[1:]
		next.do(next.at)
		require.LessOrEqual(t, len(l.touches), 5)
	}
	return least
}

func TestRoundsLeaveRoomForAnOutageAndARedial(t *testing.T) {
	const trip, pause = timeout / 100, timeout / 20
	require.Greater(t, leastLeft(t, trip), timeout/5+pause+4*trip)
}

func TestRoundsKeepUpOnASlowLinkButNotOnAny(t *testing.T) {
	require.Positive(t, leastLeft(t, timeout/17))
	require.Negative(t, leastLeft(t, timeout/7))
}
