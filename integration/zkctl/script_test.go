//go:build unix

package zkctl

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/barrier"
	"github.com/zkrecipes/zkrecipes/recipes/group"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/recipes/semaphore"
	"github.com/zkrecipes/zkrecipes/recipes/shards"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
	"github.com/zkrecipes/zkrecipes/znode"
)

// Each script has a chroot of its own, $CHROOT, on the server at $SERVER.
func TestScripts(t *testing.T) {
	server := ensemble.ConnectString()
	refusing := ensemble.Link()
	refusing.Refuse()
	witness := testkit.NewWitness(t, server)
	// Or a script with credentials could be first to create it, and keep the others out.
	_, err := witness.Create("/test", nil, zk.FlagPersistent, zk.WorldACL(zk.PermAll))
	if !errors.Is(err, zk.ErrNodeExists) {
		require.NoError(t, err)
	}
	var clients sync.Map
	client := func(name string) *testkit.Witness {
		w, known := clients.Load(name)
		if !known {
			w, _ = clients.LoadOrStore(name, testkit.NewWitness(t, server))
		}
		return w.(*testkit.Witness)
	}
	runScripts(t, "testdata", func(env *testscript.Env) {
		chroot := testkit.Path(t)
		env.Setenv("SERVER", server)
		env.Setenv("CHROOT", chroot)
		env.Setenv("ZKCTL_SERVERS", server+chroot)
		env.Setenv("REFUSING", refusing.ConnectString())
	}, commands{
		// node PATH DATA creates an ephemeral, sequential node as another library would.
		"node": func(ts *testscript.TestScript, _ bool, args []string) {
			path, witness := ts.Getenv("CHROOT")+args[0], client(ts.Getenv("CLIENT"))
			for i := 1; i < len(path); i++ {
				if path[i] == '/' {
					_, _ = witness.Create(path[:i], nil, 0, zk.WorldACL(zk.PermAll)) // it may exist
				}
			}
			data, err := strconv.Unquote(`"` + args[1] + `"`)
			ts.Check(err)
			_, err = witness.Create(path, []byte(data), zk.FlagEphemeralSequential, zk.WorldACL(zk.PermAll))
			ts.Check(err)
		},
		// client NAME has the nodes that follow made by that session.
		"client": func(ts *testscript.TestScript, _ bool, args []string) { ts.Setenv("CLIENT", args[0]) },
		// put PATH DATA overwrites a node.
		"put": func(ts *testscript.TestScript, _ bool, args []string) {
			_, err := witness.Set(ts.Getenv("CHROOT")+args[0], []byte(args[1]), -1)
			ts.Check(err)
		},
		// start RECIPE PATH [ID] leaves a caller in the background, whom the test's end cancels.
		"start": func(ts *testscript.TestScript, _ bool, args []string) {
			s := testkit.Open(t, ts.Getenv("ZKCTL_SERVERS"), session.WithID(strings.Join(args[2:], "")))
			switch path := args[1]; args[0] {
			case "barrier":
				ts.Check(barrier.New(s, path).Set(t.Context()))
			case "member-of-2":
				testkit.Go(t.Context(), barrier.NewDouble(s, path, 2).Enter)
			case "registration", "raw-registration":
				data, err := znode.Record(s)
				ts.Check(err)
				if args[0] == "raw-registration" {
					data = []byte("10.0.0.7:80")
				}
				_, err = znode.New(s, path).Register(t.Context(), data)
				ts.Check(err)
			case "keeper":
				ts.Check(mutex.New(s, path, recipes.WithKeep(time.Minute)).Do(t.Context(), func(context.Context, *recipes.Hold) error { return nil }))
			case "group-member":
				_, err := group.New(s, path, recipes.WithData([]byte("10.0.0.7:80\x1b"))).Join(t.Context())
				ts.Check(err)
			case "one-of-6-shards":
				go func() {
					_ = shards.New(s, path, 6).Run(t.Context(), func(context.Context, int, *recipes.Hold) error { return nil })
				}()
			case "lease-of-2":
				go func() { _, _ = semaphore.New(s, path, 2).Acquire(t.Context(), 1) }()
			}
		},
	})
}

func TestScriptsOverTLS(t *testing.T) {
	t.Parallel()
	secure := zktest.Start(t, zktest.WithMutualTLS())
	runScripts(t, "testdata/tls", func(env *testscript.Env) {
		env.Setenv("ZKCTL_SERVERS", secure.ConnectString())
		env.Setenv("CA", secure.TLS().CAFile)
		env.Setenv("CERT", secure.TLS().CertFile)
		env.Setenv("KEY", secure.TLS().KeyFile)
	}, commands{})
}

type commands = map[string]func(ts *testscript.TestScript, neg bool, args []string)

func runScripts(t *testing.T, dir string, setup func(*testscript.Env), cmds commands) {
	cmds["exits"], cmds["until"] = exits, until
	testscript.Run(t, testscript.Params{
		Dir: dir, Cmds: cmds, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", os.Getenv("GORACE"))
			setup(env)
			return nil
		},
	})
}

// exits CODE COMMAND... runs a command, and requires that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	var failed *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &failed) {
		code = failed.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// until PATTERN COMMAND... repeats a command until its output matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	for deadline := time.Now().Add(testkit.Patience); time.Now().Before(deadline); time.Sleep(30 * time.Millisecond) {
		if ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("%s never printed %s", strings.Join(args[1:], " "), args[0])
}
