package interop

import (
	"fmt"
	"iter"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/session"
)

// ourRecord is the documented node data, with the given field for the user's data.
func ourRecord(t *testing.T, data string) string {
	host, err := os.Hostname()
	require.NoError(t, err)
	return fmt.Sprintf(`{"v":1,"id":"ours-é","host":%q,"pid":%d,%s,"revoked":false}`, host, os.Getpid(), data)
}

func TestEachSideReadsTheOthersCandidates(t *testing.T) {
	for name, c := range map[string]struct {
		naming   recipes.Naming
		peer     *peer
		kind     string
		patterns []string
	}{
		"LeaderSelector":         {recipes.CuratorNames, curator, "LeaderSelector", nil},
		"LeaderLatch":            {recipes.LatchNames, curator, "LeaderLatch", nil},
		"Election":               {recipes.KazooNames, kazoo, "Election", nil},
		"Election with patterns": {recipes.CuratorNames, kazoo, "Election", []string{"-lock-"}},
		"Lock":                   {recipes.KazooNames, kazoo, "Lock", nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			// Bytes that are not UTF-8 would make kazoo's contenders() throw.
			binary, binaryData := recipes.WithData([]byte{0xff, 0}), `"data64":"/wA="`
			election := leader.New(testkit.Open(t, connect, session.WithID("ours-é")), s.path, recipes.WithNaming(c.naming), binary, persistent)
			them := c.peer.newActor()
			peerSees := func(ids ...string) {
				t.Helper()
				require.Equal(t, ids, s.ask(c.peer, append([]string{"participants", c.kind, s.path}, c.patterns...)...))
				if c.peer == curator { // kazoo's leader is its first contender
					require.Equal(t, ids[:1], s.ask(curator, "leader", c.kind, s.path))
				}
			}
			observe, stop := iter.Pull2(election.Observe(s.ctx))
			defer stop()
			weSee := func(id string) {
				t.Helper()
				observed, err, _ := observe()
				require.NoError(t, err)
				require.Equal(t, id, observed.ID)
				current, err := election.Leader(s.ctx)
				require.NoError(t, err)
				require.Equal(t, observed, current)
			}

			resign := s.take(them.contender(c.kind, s.path, c.patterns...))
			campaign := testkit.Go(s.ctx, election.Campaign)
			s.AwaitNodes(s.path, 2)
			weSee(them.name)
			peerSees(them.name, ourRecord(t, binaryData))

			require.NoError(t, resign())
			term := campaign.Succeeds(t)
			next := s.queue(them.contender(c.kind, s.path, c.patterns...), s.path, 2)
			next.Waits(t) // and sets the watch that new data fires
			data := `"data":"db1:5432"`
			err := term.Proclaim(s.ctx, []byte("db1:5432"))
			if c.naming == recipes.LatchNames {
				// A latch does not set its watch again, and would never lead.
				require.ErrorIs(t, err, recipes.ErrInvalidArgument)
				data = binaryData
			} else {
				require.NoError(t, err)
			}
			weSee("ours-é")
			peerSees(ourRecord(t, data), them.name)
			next.Waits(t)

			require.NoError(t, term.Resign())
			resign = next.Succeeds(t)
			weSee(them.name)
			require.NoError(t, resign())
		})
	}
}
