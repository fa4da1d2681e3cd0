package testserver_test

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testserver"
)

type starter func(context.Context) (*testserver.Server, error)

var starters = map[string]starter{
	"pgx":   testserver.Postgres,
	"mysql": testserver.MariaDB,
	"redis": func(ctx context.Context) (*testserver.Server, error) { return testserver.Redis(ctx) },
}

func needsServer(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a real server")
	}
}

func start(t *testing.T, name string) *testserver.Server {
	t.Helper()
	needsServer(t)
	s, err := starters[name](t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func listening(addr string) bool {
	conn, err := net.Dial("tcp", addr)
	return err == nil && conn.Close() == nil
}

func shell(script string) testserver.Daemon {
	return testserver.Daemon{
		Package: "dash",
		Command: func(testserver.Site) []string { return []string{"sh", "-c", script} },
		Ready:   "serving",
	}
}

func TestCommittedDataSurvivesKill(t *testing.T) {
	for _, driver := range []string{"pgx", "mysql"} {
		t.Run(driver, func(t *testing.T) {
			s := start(t, driver)
			db, err := sql.Open(driver, s.DSN())
			require.NoError(t, err)
			t.Cleanup(func() { require.NoError(t, db.Close()) })
			db.SetMaxIdleConns(0)
			_, err = db.Exec("CREATE TABLE kept AS SELECT 7 AS n")
			require.NoError(t, err)

			require.NoError(t, s.Kill())
			require.False(t, listening(s.Addr()))
			require.NoError(t, s.Restart())

			var n int
			require.NoError(t, db.QueryRow("SELECT n FROM kept").Scan(&n))
			require.Equal(t, 7, n)
		})
	}
}

func TestCloseRemovesEverything(t *testing.T) {
	s := start(t, "redis")
	options, err := redis.ParseURL(s.DSN())
	require.NoError(t, err)
	client := redis.NewClient(options)
	config, err := client.ConfigGet(t.Context(), "dir").Result()
	require.NoError(t, err)
	require.NoError(t, client.Close())
	require.DirExists(t, config["dir"])

	require.NoError(t, s.Close())
	require.False(t, listening(s.Addr()))
	require.NoDirExists(t, config["dir"])
	require.ErrorContains(t, s.Restart(), "after Close")
}

func TestMissingProgramNamesItsPackage(t *testing.T) {
	_, err := testserver.Start(t.Context(), testserver.Daemon{
		Package: "absent-server",
		Command: func(testserver.Site) []string { return []string{"absentd"} },
		Ready:   "serving",
	})
	require.ErrorContains(t, err, "apt-get install absent-server")
}

func TestFailuresShowTheOutput(t *testing.T) {
	_, err := testserver.Start(t.Context(), shell("echo bad option; exit 3"))
	require.ErrorContains(t, err, "exit status 3\nbad option")

	d := shell("echo serving")
	d.Setup = func(string) []string { return []string{"sh", "-c", "echo disk full; exit 1"} }
	_, err = testserver.Start(t.Context(), d)
	require.ErrorContains(t, err, "disk full")
}

func TestStartEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := testserver.Start(ctx, shell("exec sleep 60"))
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestTakenPortIsReplaced(t *testing.T) {
	s, err := testserver.Start(t.Context(), shell(
		"test -e tried || { touch tried; echo Address already in use; exit 1; }; echo serving; exec sleep 60"))
	require.NoError(t, err)
	require.NoError(t, s.Close())
}

const ownerVariable = "TESTSERVER_OWNER"

// TestMain turns the test binary into a server's owner, for a test to kill.
func TestMain(m *testing.M) {
	name := os.Getenv(ownerVariable)
	if name == "" {
		m.Run()
		return
	}
	s, err := starters[name](context.Background())
	if err != nil {
		panic(err)
	}
	fmt.Println(s.Addr())
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = s.Close()
}

func TestNothingOutlivesAKilledOwner(t *testing.T) {
	needsServer(t)
	for name := range starters {
		t.Run(name, func(t *testing.T) {
			// Not t.TempDir, which the server's own account could not enter.
			tmp, err := os.MkdirTemp("", "owner-")
			require.NoError(t, err)
			t.Cleanup(func() { require.NoError(t, os.RemoveAll(tmp)) })
			require.NoError(t, os.Chmod(tmp, 0o755))

			owner := exec.CommandContext(t.Context(), os.Args[0])
			owner.Env = append(os.Environ(), ownerVariable+"="+name, "TMPDIR="+tmp)
			owner.Stderr = os.Stderr
			_, err = owner.StdinPipe()
			require.NoError(t, err)
			stdout, err := owner.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, owner.Start())
			line, err := bufio.NewReader(stdout).ReadString('\n')
			require.NoError(t, err)
			addr := strings.TrimSpace(line)
			require.True(t, listening(addr))

			require.NoError(t, owner.Process.Kill())
			require.Error(t, owner.Wait())
			require.Eventually(t, func() bool {
				left, err := os.ReadDir(tmp)
				return err == nil && len(left) == 0 && !listening(addr)
			}, 20*time.Second, 20*time.Millisecond)
		})
	}
}
