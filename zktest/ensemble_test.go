package zktest_test

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/moby/moby/client"
	"github.com/stretchr/testify/require"
	"github.com/testcontainers/testcontainers-go"
	"go.uber.org/goleak"

	"github.com/zkrecipes/zkrecipes/zktest"
)

const victimEnv = "ZKTEST_BE_VICTIM"

func TestMain(m *testing.M) {
	if os.Getenv(victimEnv) != "" {
		beVictim()
	}
	// An example has no way to skip itself.
	if flag.Parse(); testing.Short() {
		_ = flag.Set("test.skip", "Example")
	}
	goleak.VerifyTestMain(m)
}

// beVictim launches a server, prints its address and waits to be killed.
func beVictim() {
	e, err := zktest.Launch(context.Background())
	if err != nil {
		panic(err)
	}
	fmt.Println(e.ConnectString())
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(1)
}

func TestNothingOutlivesAKilledProcess(t *testing.T) {
	if testing.Short() {
		t.Skip("needs ZooKeeper")
	}
	t.Parallel()
	for _, runtime := range runtimes() {
		t.Run(string(runtime), func(t *testing.T) {
			tmp := t.TempDir()
			victim := exec.CommandContext(t.Context(), os.Args[0])
			victim.Env = append(os.Environ(), victimEnv+"=1", "ZKTEST_RUNTIME="+string(runtime))
			if runtime == zktest.Local {
				victim.Env = append(victim.Env, "TMPDIR="+tmp)
			}
			_, err := victim.StdinPipe()
			require.NoError(t, err)
			out, err := victim.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, victim.Start())
			line, err := bufio.NewReader(out).ReadString('\n')
			require.NoError(t, err)
			addr := strings.TrimSpace(line)

			remains := func() bool {
				files, err := os.ReadDir(tmp)
				return err != nil || len(files) > 0
			}
			if runtime == zktest.Docker {
				remains = containerAt(t, addr)
			}
			require.True(t, remains())
			require.NoError(t, victim.Process.Kill())
			require.Error(t, victim.Wait())
			require.Eventually(t, func() bool { return !remains() }, soon, poll)
			_, err = net.Dial("tcp", addr)
			require.Error(t, err)
		})
	}
}

// containerAt returns a check of whether the container now at addr still exists.
func containerAt(t *testing.T, addr string) func() bool {
	docker, err := testcontainers.NewDockerClientWithOpts(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { _ = docker.Close() })
	list, err := docker.ContainerList(t.Context(), client.ContainerListOptions{})
	require.NoError(t, err)
	var id string
	for _, c := range list.Items {
		for _, p := range c.Ports {
			if fmt.Sprintf("%v:%d", p.IP, p.PublicPort) == addr {
				id = c.ID
			}
		}
	}
	require.NotEmpty(t, id)
	return func() bool {
		_, err := docker.ContainerInspect(t.Context(), id, client.ContainerInspectOptions{})
		return err == nil
	}
}

func TestOptionsAndStats(t *testing.T) {
	t.Parallel()
	e := zktest.Start(t,
		zktest.WithSequence("/locks/full", math.MaxInt32-1),
		zktest.WithProperty("znode.container.checkIntervalMs", "100"))
	conn, server := connect(t, e.ConnectString(), soon, nil), e.Servers()[0]
	require.Nil(t, e.TLS())
	require.ErrorContains(t, server.Isolate(), "WithServers(3)")

	before := stats(t, server)
	require.Equal(t, "/locks/full/a2147483646", create(t, conn, "/locks/full/a", zk.FlagEphemeralSequential))
	require.Equal(t, "/locks/full/b2147483647", create(t, conn, "/locks/full/b", zk.FlagEphemeralSequential))
	require.Equal(t, "/locks/full/c2147483647", create(t, conn, "/locks/full/c", zk.FlagSequence))
	_, _, _, err := conn.GetW("/locks")
	require.NoError(t, err)
	after := stats(t, server)
	require.Regexp(t, `^3\.\d+\.\d+$`, after.Version)
	require.GreaterOrEqual(t, after.Requests, before.Requests+4)
	require.Equal(t, zktest.Stats{
		Version: after.Version, Requests: after.Requests, Znodes: before.Znodes + 3, Ephemerals: 2, Sessions: 1, Watches: 1,
	}, after)

	_, err = conn.CreateContainer("/reaped", nil, zk.FlagContainer, open)
	require.NoError(t, err)
	require.NoError(t, conn.Delete(create(t, conn, "/reaped/child", 0), -1))
	awaitExists(t, conn, "/reaped", false)
}

func TestFullStrength(t *testing.T) {
	e := zktest.Start(t, zktest.WithServers(3), zktest.WithFullStrength(), zktest.WithSequence("/seeded", 7))
	conn := connect(t, e.ConnectString(), soon, nil)
	require.Equal(t, "/seeded/n0000000007", create(t, conn, "/seeded/n", zk.FlagSequence))
	require.ErrorContains(t, e.Servers()[0].Isolate(), "WithFullStrength")
}

func TestLaunchExplainsBadOptions(t *testing.T) {
	for want, opt := range map[string]zktest.Option{
		"want 1 or 3":                  zktest.WithServers(2),
		"want docker, local or memory": zktest.WithRuntime("cloud"),
		"want at least 1ms":            zktest.WithTickTime(time.Microsecond),
		"absolute path":                zktest.WithSequence("locks", 1),
	} {
		_, err := zktest.Launch(t.Context(), opt)
		require.ErrorContains(t, err, want)
	}
}

func TestLaunchShowsWhyAServerExited(t *testing.T) {
	if testing.Short() {
		t.Skip("needs ZooKeeper")
	}
	t.Parallel()
	_, err := zktest.Launch(t.Context(), zktest.WithConfig("tickTime", "never"))
	require.ErrorContains(t, err, `"never"`)
}

func TestLaunchSaysWhatToInstall(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := zktest.Launch(t.Context(), zktest.WithRuntime(zktest.Local))
	require.ErrorContains(t, err, "apt-get install zookeeper")
}
