package lease

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// holdersPerFault is how many runs ride one fault, each with its own session and link.
const holdersPerFault = 5

// A fault cuts holders off from the quorum until the test ends.
type fault struct {
	name string
	// isolates says whether the fault hits the holders' server, or else their links.
	isolates bool
	// onLeader says whether the nth holder is on the leader, or else on a follower.
	onLeader func(n int) bool
}

var faults = []fault{
	{"silent link to follower or leader", false, func(n int) bool { return n%2 == 1 }},
	{"isolated follower", true, func(int) bool { return false }},
	{"isolated leader", true, func(int) bool { return true }},
}

// A stage is the cast for one strike of a fault. The rival is on the server that no fault hits.
type stage struct {
	fault            fault
	leader, follower *zktest.Server
	rival            *session.Session
	witness          *testkit.Witness
}

func newStage(t *testing.T, f fault) *stage {
	t.Helper()
	leader, err := ensemble.Leader()
	require.NoError(t, err)
	followers, err := ensemble.Followers()
	require.NoError(t, err)
	safe := followers[1].Addr()
	// The rival's session outlasts an election, so it is ready the moment the lock is free.
	rival := testkit.Open(t, safe, session.WithTimeout(5*timeout))
	return &stage{f, leader, followers[0], rival, testkit.NewWitness(t, safe)}
}

func (s *stage) server(n int) *zktest.Server {
	if s.fault.onLeader(n) {
		return s.leader
	}
	return s.follower
}

// strike starts the fault.
func (s *stage) strike(t *testing.T, duels []*duel) {
	t.Helper()
	if s.fault.isolates {
		require.NoError(t, s.server(0).Isolate())
		t.Cleanup(func() { require.NoError(t, s.server(0).Rejoin()) })
	}
	for _, d := range duels {
		if !s.fault.isolates {
			d.link.Drop()
		}
		require.NoError(t, d.hold.Err(), "lost before the fault")
	}
}

// measure puts -lease.runs holders through each fault, and prints their margins.
// play sets up that many duels, strikes, and returns their margins.
func measure(t *testing.T, play func(t *testing.T, s *stage, holders int) []margins) {
	for _, f := range faults {
		t.Run(f.name, func(t *testing.T) {
			var told, lease []time.Duration
			for done := 0; done < *runs; done += holdersPerFault {
				if !t.Run(fmt.Sprint("from run ", done+1), func(t *testing.T) {
					for _, m := range play(t, newStage(t, f), min(holdersPerFault, *runs-done)) {
						told, lease = append(told, m.told.Round(time.Millisecond)), append(lease, m.lease.Round(time.Millisecond))
					}
				}) {
					return
				}
			}
			require.Len(t, told, *runs)
			t.Logf("%d runs at T = %v: told %v to %v before the rival's grant (T/10 is %v); ValidUntil at least %v before it",
				len(told), timeout, slices.Min(told), slices.Max(told), timeout/10, slices.Min(lease))
		})
	}
}
