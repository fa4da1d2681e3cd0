//go:build unix

package zkctl

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// zkctl runs the binary to its end.
func zkctl(t *testing.T, servers string, args ...string) (stdout string, code int) {
	var stderr strings.Builder
	cmd := exec.CommandContext(testkit.Context(t), "zkctl", append([]string{"--servers", servers}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NotNil(t, cmd.ProcessState, err)
	t.Logf("zkctl %s:\n%s%s", args, out, &stderr)
	return string(out), cmd.ProcessState.ExitCode()
}

type health struct {
	Servers []struct {
		Address, Role, Version, Zxid string
		Connections                  int
	}
	Quorum  bool
	Members int
	code    int
}

func healthOf(t *testing.T, servers string) (h health) {
	out, code := zkctl(t, servers, "ensemble", "--json")
	require.NoError(t, json.Unmarshal([]byte(out), &h))
	h.code = code
	return h
}

func (h health) role(s *zktest.Server) string {
	for _, server := range h.Servers {
		if server.Address == s.Addr() {
			return server.Role
		}
	}
	return ""
}

func TestEnsembleThroughAnIncident(t *testing.T) {
	t.Parallel()
	// No four-letter word is allowed but the one that zktest needs. A cut-off leader keeps its role for a minute.
	e := zktest.Start(t, zktest.WithServers(3), zktest.WithConfig("4lw.commands.whitelist", "mntr"), zktest.WithConfig("syncLimit", "300"))
	all := e.ConnectString() + "/no/such/chroot"
	leader, err := e.Leader()
	require.NoError(t, err)
	followers, err := e.Followers()
	require.NoError(t, err)

	h := healthOf(t, all)
	require.Equal(t, []string{"leader", "follower", "follower"}, []string{h.role(leader), h.role(followers[0]), h.role(followers[1])})
	require.True(t, h.Quorum)
	require.Zero(t, h.code)
	for _, s := range h.Servers {
		require.Regexp(t, `^3\.\d+\.\d+ 0x[0-9a-f]+$`, s.Version+" "+s.Zxid)
		require.Positive(t, s.Connections)
	}
	out, _ := zkctl(t, followers[0].Addr(), "ensemble")
	require.Regexp(t, `(?s)follower +3\.\S+ +0x\w+ +\d+/[\d.]+/\d+ .*\nhealthy.*has 3 servers, and --servers names only 1`, out)

	require.NoError(t, followers[0].Pause())
	h = healthOf(t, all)
	require.Equal(t, "down", h.role(followers[0]))
	require.True(t, h.Quorum)
	require.Equal(t, exitFailure, h.code)

	require.NoError(t, followers[1].Pause())
	h = healthOf(t, all)
	require.Equal(t, "leader", h.role(leader))
	require.False(t, h.Quorum, "whatever the leader thinks")
	require.Equal(t, exitUnavailable, h.code)

	require.NoError(t, followers[0].Stop())
	require.NoError(t, followers[1].Stop())
	testkit.Until(t, "the leader has stepped down", func() bool {
		h = healthOf(t, all)
		return h.role(leader) == "no-quorum"
	})
	require.False(t, h.Quorum)
	out, code := zkctl(t, all, "ensemble")
	require.Regexp(t, `(?s)unhealthy: no quorum.* is down: `, out)
	require.Equal(t, exitUnavailable, code)
}
