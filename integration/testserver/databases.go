package testserver

import (
	"context"
	"path/filepath"
	"syscall"
)

// Postgres starts PostgreSQL. Its DSN is a URL for pgx, as the superuser.
func Postgres(ctx context.Context) (*Server, error) {
	return Start(ctx, Daemon{
		Package: "postgresql",
		BinDirs: "/usr/lib/postgresql/*/bin",
		User:    "postgres", // it refuses to run as root
		Setup: func(string) []string {
			return []string{"initdb", "--pgdata=data", "--username=postgres", "--auth=trust",
				"--encoding=UTF8", "--no-locale", "--no-sync"}
		},
		Command: func(s Site) []string {
			return []string{"postgres", "-D", "data", "-h", loopback, "-p", s.Port, "-c", "unix_socket_directories="}
		},
		Ready: "database system is ready to accept connections",
		DSN:   func(s Site) string { return "postgres://postgres@" + s.Addr() + "/postgres?sslmode=disable" },
		// An immediate shutdown needs crash recovery too, but unlike SIGKILL
		// it strands no backends and no shared memory.
		KillSignal: syscall.SIGQUIT,
	})
}

// MariaDB starts MariaDB. Its DSN is for go-sql-driver/mysql, as root, in the
// database "test". It has no parameters, so a caller can append "?...".
func MariaDB(ctx context.Context) (*Server, error) {
	command := func(program, dir string, args ...string) []string {
		return append([]string{program, "--no-defaults", "--datadir=" + filepath.Join(dir, "data"),
			"--tmpdir=" + dir, "--skip-name-resolve"}, args...)
	}
	return Start(ctx, Daemon{
		Package: "mariadb-server",
		BinDirs: "/usr/sbin", // not on a plain user's PATH
		User:    "mysql",
		Setup: func(dir string) []string {
			return command("mariadb-install-db", dir, "--auth-root-authentication-method=normal")
		},
		Command: func(s Site) []string {
			return command("mariadbd", s.Dir, "--bind-address="+loopback, "--port="+s.Port, "--socket=mariadb.sock")
		},
		Ready: "ready for connections",
		DSN:   func(s Site) string { return "root@tcp(" + s.Addr() + ")/test" },
	})
}

// Redis starts Redis, with any further redis-server arguments, such as
// "--appendonly", "yes". Its DSN is a URL for go-redis's ParseURL.
func Redis(ctx context.Context, args ...string) (*Server, error) {
	return Start(ctx, Daemon{
		Package: "redis-server",
		Command: func(s Site) []string {
			return append([]string{"redis-server", "--bind", loopback, "--port", s.Port}, args...)
		},
		Ready: "Ready to accept connections",
		DSN:   func(s Site) string { return "redis://" + s.Addr() },
	})
}
