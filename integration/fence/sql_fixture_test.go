// Package fence tests the fences against PostgreSQL, MariaDB and Redis.
package fence

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
	_ "github.com/jackc/pgx/v5/stdlib" // the driver
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/fence/sqlfence"
	"github.com/zkrecipes/zkrecipes/integration/testserver"
)

// database is a kind of server, started by the first test that needs it.
type database struct {
	dialect sqlfence.Dialect
	driver  string
	server  func() (*testserver.Server, error)
	waiters string // counts the transactions that wait for a lock
}

var (
	postgres = database{sqlfence.Postgres, "pgx", lazily(testserver.Postgres),
		"SELECT count(*) FROM pg_locks WHERE NOT granted"}
	mariaDB = database{sqlfence.MariaDB, "mysql", lazily(testserver.MariaDB),
		"SELECT variable_value FROM information_schema.global_status WHERE variable_name = 'INNODB_ROW_LOCK_CURRENT_WAITS'"}

	started []*testserver.Server
	tables  atomic.Int64
)

func lazily(start func(context.Context) (*testserver.Server, error)) func() (*testserver.Server, error) {
	return sync.OnceValues(func() (*testserver.Server, error) {
		s, err := start(context.Background())
		if err == nil {
			started = append(started, s)
		}
		return s, err
	})
}

func TestMain(m *testing.M) {
	m.Run()
	for _, s := range started {
		if err := s.Close(); err != nil {
			panic(err)
		}
	}
}

// fixture is a fence in a table of its own.
type fixture struct {
	database
	*sqlfence.Fence
	db        *sql.DB
	table     string
	isolation sql.IsolationLevel
}

// connect returns a fixture whose table does not exist yet.
func (d database) connect(t *testing.T, params string) *fixture {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a real server")
	}
	server, err := d.server()
	require.NoError(t, err)
	db, err := sql.Open(d.driver, server.DSN()+params)
	require.NoError(t, err)
	db.SetMaxIdleConns(16)
	t.Cleanup(func() { require.NoError(t, db.Close()) })

	table := fmt.Sprint("fences_", tables.Add(1))
	f, err := sqlfence.New(d.dialect, table)
	require.NoError(t, err)
	return &fixture{database: d, Fence: f, db: db, table: table}
}

// everywhere runs test on each server, isolation level and driver setting
// that could change the outcome.
func everywhere(t *testing.T, test func(*testing.T, *fixture)) {
	for _, c := range []struct {
		name string
		database
		params string
	}{
		{"postgres", postgres, ""},
		{"postgres simple protocol", postgres, "&default_query_exec_mode=simple_protocol"},
		{"mariadb", mariaDB, ""},
		{"mariadb found rows", mariaDB, "?clientFoundRows=true"},
		{"mariadb lax latin1", mariaDB, "?charset=latin1&sql_mode=''"},
		{"mariadb interpolated utf8mb3", mariaDB, "?charset=utf8mb3&interpolateParams=true"},
	} {
		for _, isolation := range []sql.IsolationLevel{sql.LevelReadCommitted, sql.LevelRepeatableRead, sql.LevelSerializable} {
			t.Run(c.name+"/"+isolation.String(), func(t *testing.T) {
				f := c.connect(t, c.params)
				f.isolation = isolation
				require.NoError(t, f.CreateTable(t.Context(), f.db))
				test(t, f)
			})
		}
	}
}

func (f *fixture) exec(t *testing.T, statement string) {
	t.Helper()
	_, err := f.db.ExecContext(t.Context(), statement)
	require.NoError(t, err)
}

// begin starts a transaction, which the end of the test rolls back.
func (f *fixture) begin(t *testing.T) *sql.Tx {
	t.Helper()
	tx, err := f.db.BeginTx(context.Background(), &sql.TxOptions{Isolation: f.isolation})
	require.NoError(t, err)
	t.Cleanup(func() { _ = tx.Rollback() })
	return tx
}

// transact runs work in a transaction as a user would, retrying conflicts.
func (f *fixture) transact(ctx context.Context, work func(*sql.Tx) error) error {
	for {
		tx, err := f.db.BeginTx(ctx, &sql.TxOptions{Isolation: f.isolation})
		if err != nil {
			return err
		}
		err = work(tx)
		if err == nil {
			err = tx.Commit()
		}
		_ = tx.Rollback()
		if !isConflict(err) {
			return err
		}
	}
}

// commit checks token in a transaction of its own.
func (f *fixture) commit(ctx context.Context, resource string, token int64) error {
	return f.transact(ctx, func(tx *sql.Tx) error { return f.Check(ctx, tx, resource, token) })
}

// blocked starts a commit, and returns once the server shows n waiters.
func (f *fixture) blocked(t *testing.T, n int, resource string, token int64) <-chan error {
	t.Helper()
	result := make(chan error, 1)
	go func() { result <- f.commit(t.Context(), resource, token) }()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var waiters int
		require.NoError(c, f.db.QueryRow(f.waiters).Scan(&waiters))
		require.Equal(c, n, waiters)
	}, 10*time.Second, 2*time.Millisecond)
	require.Empty(t, result)
	return result
}

// isConflict reports a serialization failure or a deadlock.
func isConflict(err error) bool {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code == "40001"
	}
	e, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && (e.Number == 1213 || e.Number == 1020)
}
