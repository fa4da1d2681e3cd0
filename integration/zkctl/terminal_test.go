//go:build unix

package zkctl

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/group"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/recipes/rwlock"
	"github.com/zkrecipes/zkrecipes/recipes/semaphore"
	"github.com/zkrecipes/zkrecipes/recipes/shards"
	"github.com/zkrecipes/zkrecipes/session"
)

const ctrlC, ctrlZ = "\x03", "\x1a"

// terminal is a program on a pseudo-terminal. $L is a lock of its own.
type terminal struct {
	*testing.T
	path   string
	pty    *os.File
	output chan []byte
	unseen []byte
}

func onTerminal(t *testing.T, args ...string) *terminal {
	t.Parallel()
	term := &terminal{T: t, path: testkit.Path(t), output: make(chan []byte, 1024)}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(os.Environ(), "ZKCTL_SERVERS="+ensemble.ConnectString(), "L="+term.path, "TERM=xterm", "NO_COLOR=", "PS1=ready> ", "HISTFILE=")
	var err error
	term.pty, err = pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = term.pty.Close()
		_ = cmd.Wait()
	})
	go func() {
		defer close(term.output)
		for {
			chunk := make([]byte, 4096)
			n, err := term.pty.Read(chunk)
			if term.output <- chunk[:n]; err != nil {
				return
			}
		}
	}()
	return term
}

func inShell(t *testing.T, line string) *terminal {
	term := onTerminal(t, "bash", "--norc", "--noprofile", "--noediting", "-i")
	term.expect("ready> ")
	term.press(line + "\n")
	return term
}

func (t *terminal) press(keys string) {
	_, err := t.pty.WriteString(keys)
	require.NoError(t, err)
}

// expect reads up to a match, and returns what it read.
func (t *terminal) expect(pattern string) string {
	t.Helper()
	for re, deadline := regexp.MustCompile(pattern), time.After(testkit.Patience); ; {
		if at := re.FindIndex(t.unseen); at != nil {
			seen := string(t.unseen[:at[1]])
			t.unseen = t.unseen[at[1]:]
			return seen
		}
		select {
		case chunk, open := <-t.output:
			require.True(t, open, "no %q in %q", pattern, t.unseen)
			t.unseen = append(t.unseen, chunk...)
		case <-deadline:
			t.Fatalf("no %q in %q", pattern, t.unseen)
		}
	}
}

func (t *terminal) expectExit(code string) {
	t.Helper()
	t.expect("ready> ")
	t.press("echo code=$?\n")
	require.Contains(t, t.expect(`code=\d+\s`), "code="+code+"\r")
}

// ask prompts with "ask-2", which the echo of the command line does not contain.
const ask = `sh -c 'echo ask-$((1+1)); read word; echo "got $word"'`

func TestTheTerminalIsLentAndTakenBack(t *testing.T) {
	term := onTerminal(t, "sh", "-c", `zkctl lock $L -- `+ask+`; read word; echo "then $word"`)
	term.expect("ask-2")
	term.press(ctrlZ) // with no shell to resume the job, it must not stay stopped
	term.press("one\n")
	term.expect("got one")
	term.press("two\n")
	term.expect("then two")
}

func TestCtrlCEndsTheCommandAndTheScriptAroundIt(t *testing.T) {
	for name, redirect := range map[string]string{"with the terminal": "", "without": " < /dev/null"} {
		t.Run(name, func(t *testing.T) {
			term := inShell(t, `bash -c 'zkctl lock $L -- sh -c "echo up-\$((1+1)); exec sleep 60"`+redirect+`; exit 1'`)
			term.expect("up-2")
			term.press(ctrlC)
			term.expectExit("130")
			testkit.NewWitness(t, ensemble.ConnectString()).AwaitNodes(term.path, 0)
		})
	}
}

func TestCtrlZSuspendsTheJob(t *testing.T) {
	for name, rest := range map[string]string{"alone": "", "in a pipeline": " | cat"} {
		t.Run(name, func(t *testing.T) {
			term := inShell(t, `zkctl lock $L -- sh -c 'read first; echo "read $first"; read word; echo "got $word"'`+rest)
			term.press("one\n")
			term.expect("read one")
			term.press(ctrlZ)
			term.expect(`(?s)resume it within \d+s.*Stopped.*ready> `)
			term.press("fg\n")
			term.expect("zkctl lock")
			term.press("two\n")
			term.expect("got two")
			term.expectExit("0")
		})
	}
}

func TestAJobLeftSuspendedLosesTheLock(t *testing.T) {
	term := inShell(t, `zkctl lock --session-timeout 3s $L -- `+ask)
	term.expect("ask-2")
	term.press(ctrlZ)
	term.expect(`(?s)Stopped.*ready> `)
	_, err := mutex.New(testkit.Open(t, ensemble.ConnectString()), term.path).Lock(testkit.Context(t))
	require.NoError(t, err)
	term.press("fg\n")
	term.expect("lock lost")
	term.expectExit("74")
}

func TestAKilledCommandLeavesTheTerminalUsable(t *testing.T) {
	term := inShell(t, `zkctl lock $L -- sh -c 'stty -echo; kill -9 $$'; stty -a`)
	require.NotContains(t, term.expect(`\s-?echo\s+-?echoe`), "-echo echoe")
}

func TestWatchIsLiveAndInColour(t *testing.T) {
	term := inShell(t, `zkctl watch $L`)
	term.expect(": free")
	_, err := mutex.New(testkit.Open(t, ensemble.ConnectString()), term.path).Lock(t.Context())
	require.NoError(t, err)
	term.expect(`(?s)\x1b\[H.*\x1b\[32mholding\x1b\[0m.* _c_[0-9a-f]{8}\r`)
	term.press(ctrlC)
	term.expectExit("0")

	term.press("NO_COLOR=1 zkctl status $L\n")
	require.NotContains(t, term.expect("holding +exclusive"), "\x1b")
	term.press("zkctl lock $L -- true\n")
	term.expect("waiting for .* held by ")
	term.press(ctrlC)
	term.expectExit("130")
}

func TestCronLendsTheTerminalAtEachTick(t *testing.T) {
	term := inShell(t, `zkctl cron '@every 200ms' $L -- `+ask)
	for _, word := range []string{"one", "two"} {
		term.expect("ask-2")
		term.press(word + "\n")
		term.expect("got " + word)
	}
	term.expect("ask-2")
	term.press(ctrlC)
	term.expectExit("130")
}

func TestTablesFitEightyColumns(t *testing.T) {
	term := inShell(t, "export NO_COLOR=1; stty -echo")
	term.expect("ready> ")
	const long = "-7d9f8b6c5-x2k4q.billing.svc.cluster.local"
	const deep = "/orders/eu-west/customer-1234567"
	for i := range 3 {
		s := testkit.Open(t, ensemble.ConnectString(), session.WithID(fmt.Sprint("worker-", i, long)))
		take := []func(context.Context) (*recipes.Hold, error){rwlock.New(s, term.path+"/rw").Lock, rwlock.New(s, term.path+"/rw").RLock}[i%2]
		testkit.Go(t.Context(), take)
		testkit.Go(t.Context(), mutex.New(s, term.path+deep).Lock)
		_, err := group.New(s, term.path+"/group", recipes.WithData([]byte("https://api"+long))).Join(t.Context())
		require.NoError(t, err)
		go func() {
			_ = shards.New(s, term.path+"/shards", 64).Run(t.Context(), func(context.Context, int, *recipes.Hold) error { return nil })
		}()
		go func() { _, _ = semaphore.New(s, term.path+"/pool", 2).Acquire(t.Context(), 1) }()
	}
	witness := testkit.NewWitness(t, ensemble.ConnectString())
	for _, path := range []string{term.path + "/rw", term.path + deep, term.path + "/pool/leases", term.path + "/shards/members"} {
		witness.AwaitNodes(path, 3)
	}
	witness.AwaitNodes(term.path+"/shards/shards", 64)
	for command, want := range map[string]string{
		"status $L/rw":   `\n3 +waiting +(shared|exclusive) +worker-\d\S+local .* _c_[0-9a-f]{8}\r`,
		"status $L/pool": `\n1 +holding .* leases/_c_[0-9a-f]{8}\r`,
		"ls $L":          deep, "ls --id 'worker-1*' $L": deep,
		"status $L/group": "https://", "status $L/shards": "64 shards",
		"ensemble": "standalone", "lock --help": "--tls-server-name",
	} {
		term.press("zkctl " + command + "\n")
		out := term.expect("ready> ")
		require.Regexp(t, want, out)
		for line := range strings.SplitSeq(out, "\r\n") {
			require.LessOrEqual(t, len(line), 80, line)
		}
	}
}
