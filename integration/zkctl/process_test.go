//go:build unix

package zkctl

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/zktest"
)

const exitFailure, exitUnavailable, exitLost, exitBusy = 1, 69, 74, 75

// stubborn is a command whose descendants, one of them an orphan, ignore TERM.
func stubborn() string {
	script := `echo $PPID > watchdog; echo $$ >> pids
		linger='trap "" TERM; echo $$ >> pids; : > $0; exec sleep 60'
		sh -c "$linger" child & (sh -c "$linger" orphan &)
		`
	if runtime.GOOS == "linux" {
		script += `(setsid sh -c "$linger" daemon &); until [ -e daemon ]; do sleep 0.02; done
		`
	}
	return script + `until [ -e child -a -e orphan ]; do sleep 0.02; done
		trap ': > warned' TERM; : > ready
		until [ -e finish ]; do sleep 0.02 & wait $!; done`
}

// holder is a zkctl lock whose command is running.
type holder struct {
	*testing.T
	cmd       *exec.Cmd
	link      *zktest.Link
	dir, path string
}

func hold(t *testing.T, script string, flags ...string) *holder {
	h := &holder{T: t, link: ensemble.Link(), dir: t.TempDir(), path: testkit.Path(t)}
	h.cmd = exec.Command("zkctl", slices.Concat(
		[]string{"lock", "--servers", h.link.ConnectString(), "--session-timeout", "4s", h.path}, flags, []string{"--", "sh", "-c", script})...)
	log, err := os.Create(filepath.Join(h.dir, "stderr"))
	require.NoError(t, err)
	defer log.Close()
	t.Cleanup(func() { t.Log(h.stderr()) })
	h.cmd.Dir, h.cmd.Stderr, h.cmd.SysProcAttr = h.dir, log, &syscall.SysProcAttr{Setsid: true}
	require.NoError(t, h.cmd.Start())
	t.Cleanup(func() { _ = h.cmd.Process.Kill() })
	h.await("ready")
	return h
}

func (h *holder) await(file string) {
	testkit.Until(h, file+" exists", func() bool {
		_, err := os.Stat(filepath.Join(h.dir, file))
		return err == nil
	})
}

func (h *holder) stderr() string {
	text, err := os.ReadFile(filepath.Join(h.dir, "stderr"))
	require.NoError(h, err)
	return string(text)
}

func (h *holder) pids(file string) (pids []int) {
	text, err := os.ReadFile(filepath.Join(h.dir, file))
	require.NoError(h, err)
	for field := range strings.FieldsSeq(string(text)) {
		pid, err := strconv.Atoi(field)
		require.NoError(h, err)
		pids = append(pids, pid)
	}
	return pids
}

func (h *holder) kill(pid int, sig syscall.Signal) { require.NoError(h, syscall.Kill(pid, sig)) }

func (h *holder) finish() {
	require.NoError(h, os.WriteFile(filepath.Join(h.dir, "finish"), nil, 0o600))
}

func (h *holder) exitCode() int {
	_ = h.cmd.Wait()
	return h.cmd.ProcessState.ExitCode()
}

// survivors are the command's processes that have not been killed and collected.
func (h *holder) survivors() (alive []int) {
	for _, pid := range h.pids("pids") {
		if syscall.Kill(pid, 0) == nil {
			alive = append(alive, pid)
		}
	}
	return alive
}

func (h *holder) rival() *mutex.Mutex {
	return mutex.New(testkit.Open(h, ensemble.ConnectString()), h.path)
}

func TestNothingOutlivesTheLock(t *testing.T) {
	const killed = -1
	for _, c := range []struct {
		name   string
		fault  func(*holder)
		code   int
		warned bool
	}{
		{"the command ends", (*holder).finish, 0, false},
		{"the network fails", func(h *holder) { h.link.Drop() }, exitLost, true},
		{"zkctl is killed", func(h *holder) { h.kill(-h.cmd.Process.Pid, syscall.SIGKILL) }, killed, true},
		{"zkctl is stopped", func(h *holder) { h.kill(-h.cmd.Process.Pid, syscall.SIGSTOP) }, exitLost, true},
		{"the watchdog is killed", func(h *holder) { h.kill(h.pids("watchdog")[0], syscall.SIGKILL) }, exitFailure, false},
		{"the watchdog is stopped and the network fails", func(h *holder) {
			h.kill(h.pids("watchdog")[0], syscall.SIGSTOP)
			h.link.Drop()
		}, exitLost, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			h := hold(t, stubborn())
			require.GreaterOrEqual(t, len(h.survivors()), 3)
			rival := testkit.Go(testkit.Context(t), h.rival().Lock)
			rival.Waits(t)

			c.fault(h)
			rival.Succeeds(t)
			require.Empty(t, h.survivors())

			_ = h.cmd.Process.Signal(syscall.SIGCONT) // it may be dead
			require.Equal(t, c.code, h.exitCode())
			if c.warned {
				require.FileExists(t, filepath.Join(h.dir, "warned"))
			}
		})
	}
}

func TestABrokenLockEndsEverything(t *testing.T) {
	t.Parallel()
	h := hold(t, stubborn())
	witness := testkit.NewWitness(t, ensemble.ConnectString())
	require.NoError(t, witness.Delete(h.path+"/"+witness.AwaitNodes(h.path, 1)[0], -1))
	deleted := time.Now()
	require.Equal(t, exitLost, h.exitCode())
	require.Less(t, time.Since(deleted), 2*time.Second)
	require.Empty(t, h.survivors())
	require.FileExists(t, filepath.Join(h.dir, "warned"))
}

func TestShortFaultsCostNothing(t *testing.T) {
	t.Parallel()
	h := hold(t, stubborn())
	h.link.Reset()
	h.kill(h.cmd.Process.Pid, syscall.SIGSTOP)
	time.Sleep(300 * time.Millisecond)
	h.kill(h.cmd.Process.Pid, syscall.SIGCONT)
	time.Sleep(4 * time.Second) // past the end of the first lease
	require.NoFileExists(t, filepath.Join(h.dir, "warned"))
	h.finish()
	require.Zero(t, h.exitCode())
}

func TestSignalsReachTheCommandAndTheLockIsKept(t *testing.T) {
	// A signal that this process ignores, as under nohup or in a background job, would be ignored
	// by zkctl too. One that it handles is back to its default in a child.
	handled := make(chan os.Signal, 1)
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sig) {
			signal.Notify(handled, sig)
		}
	}
	for _, sig := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			h := hold(t, fmt.Sprintf(`trap ': > got' %d; : > ready; until [ -e finish ]; do sleep 0.02 & wait $!; done; exit 5`, sig))
			h.kill(h.cmd.Process.Pid, sig)
			h.await("got")
			_, err := h.rival().TryLock(t.Context())
			require.ErrorIs(t, err, recipes.ErrBusy)
			h.finish()
			require.Equal(t, 5, h.exitCode())
		})
	}
}
