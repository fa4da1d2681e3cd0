package simulation

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
)

// mutants are faults that the library could have, most of which it once had. In an edit, MUTANT is true
// while that fault is switched on, so one build serves for all.
var mutants = []struct {
	name, complaint string
	edits           []testkit.Edit
}{
	{"a watch is lost when a reconnect is cut", "liveness|after healing", []testkit.Edit{
		{File: "internal/zkconn/socket.go", Old: "s.restored &&", New: "(s.restored || MUTANT) &&"},
		{File: "internal/zkconn/greeting.go", Old: "	c.watches.link = link\n",
			New: "	c.watches.link = link\n	if MUTANT {\n requests = append(requests, wire.Sync())\n}\n"},
	}},
	{"a refused setWatches is taken for done", "liveness", []testkit.Edit{
		{File: "internal/zkconn/greeting.go", Old: "reply.Code != wire.OK {\n				return c.refusal", New: "reply.Code != wire.OK && !MUTANT {\n return c.refusal"},
	}},
	{"unused watches stay on the server", "left over", []testkit.Edit{
		{File: "internal/zkconn/watches.go", Old: "case !ws.isUnused(w):", New: "case !ws.isUnused(w) || MUTANT:"},
	}},
	{"a lost hold keeps its node until Unlock", "liveness|left over|should be free", []testkit.Edit{
		{File: "internal/queue/loss.go", Old: "if h.pinned.Load() {", New: "if h.pinned.Load() || MUTANT {"},
	}},
	{"workers nested in one hold all enter", "two holders", []testkit.Edit{
		{File: "internal/queue/nest.go", Old: "case h.inside[writing] > 0,", New: "case MUTANT && !shared:\n h.inside[writing]++\n case h.inside[writing] > 0,"},
	}},
	{"a turn passes while disconnected", "granted in the dark", []testkit.Edit{
		{File: "internal/queue/share.go", Old: "n.zk.Conn.HeardWithin(lately)", New: "(n.zk.Conn.HeardWithin(lately) || MUTANT)"},
	}},
	{"a turn passes before its guarded write is known", "late write", []testkit.Edit{
		{File: "internal/queue/turn.go", Old: "case h.frozen > 0:", New: "case h.frozen > 0 && !MUTANT:"},
	}},
	{"an update whose reply is lost is sent again", "written twice", []testkit.Edit{
		{File: "internal/store/queue.go", Old: "case fate == notApplied:", New: "case fate == notApplied || MUTANT:"},
	}},
	{"a waiter that gives up passes the baton", "two holders", []testkit.Edit{
		{File: "internal/queue/baton.go", Old: "return hasHeld &&", New: "return (hasHeld || MUTANT && n.place != nil) &&"},
	}},
	{"any end of the blocker is taken for a baton", "two holders", []testkit.Edit{
		{File: "internal/zkconn/relay.go", Old: "return r.baton.event ==", New: "return MUTANT || r.baton.event =="},
	}},
	{"a multilock keeps the nodes after one that waits", "liveness", []testkit.Edit{
		{File: "internal/queue/ahead.go", Old: "	case <-next.node.blocked:\n		a.giveBack()", New: "	case <-next.node.blocked:\n if !MUTANT {\n a.giveBack()\n}"},
	}},
	{"a relink is taken for a deletion", "false alarm|failed without reason", []testkit.Edit{
		{File: "internal/queue/selfwatch.go", Old: "if !isRelink {", New: "if !isRelink || MUTANT {"},
	}},
	{"a relink stores another token", "stored token", []testkit.Edit{
		{File: "internal/queue/relink.go", Old: "order.Token(p.Czxid, 0), *ctime", New: "order.Token(p.Czxid, 0), *ctime\n if MUTANT {\n owner.Token += 256\n}"},
	}},
	{"the lease lasts 3T", "two holders|over capacity", []testkit.Edit{
		{File: "internal/lease/lease.go", Old: "return time.Duration(t - t/100)", New: "if MUTANT {\n t *= 3\n}\n return time.Duration(t - t/100)"},
	}},
}

const mutantEnv = "SIMULATION_MUTANT"

func TestSimulationCatchesEachFault(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the library anew")
	}
	binary := buildMutants(t)
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			run := exec.CommandContext(t.Context(), binary, "-test.run=^TestSimulation$", "-test.failfast", "-simulation.scenarios=5000")
			run.Env = append(os.Environ(), mutantEnv+"="+m.name)
			out, err := run.CombinedOutput()
			require.Error(t, err, "it went unnoticed")
			caught := regexp.MustCompile(`(?s)FAIL: TestSimulation/(\d+).*?\.go:\d+: ([^\n]*(` + m.complaint + `)[^\n]*)`).FindSubmatch(out)
			require.NotNil(t, caught, "%.5000s", out)
			t.Logf("scenario %s: %.200s", caught[1], caught[2])
		})
	}
}

func buildMutants(t *testing.T) (binary string) {
	var edits []testkit.Edit
	for _, m := range mutants {
		for _, edit := range m.edits {
			edit.New = strings.ReplaceAll(edit.New, "MUTANT", fmt.Sprintf("(mutant == %q)", m.name))
			dir := path.Dir(edit.File)
			edits = append(edits, edit, testkit.Edit{
				File: dir + "/mutant.go",
				New:  fmt.Sprintf("package %s\nimport \"os\"\nvar mutant = os.Getenv(%q)\n", path.Base(dir), mutantEnv),
			})
		}
	}
	binary = filepath.Join(t.TempDir(), "mutants")
	testkit.Run(t, "", "go", "test", "-c", "-vet=off", "-ldflags=-s -w", testkit.Overlay(t, edits...), "-o", binary, ".")
	return binary
}
