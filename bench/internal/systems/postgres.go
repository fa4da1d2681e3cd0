package systems

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/zkrecipes/zkrecipes/bench/internal/contest"
	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/integration/testserver"
)

// Postgres is one PostgreSQL server, with its default durability.
var Postgres = System{
	Start: startPostgres,
	Locks: []Lock{
		{"pg-table", dialPostgres(func(db database) load.Client { return lockTable{db} })},
		{"pg-for-update", dialPostgres(func(db database) load.Client { return rowLock{db} })},
		{"pg-version", dialPostgres(func(db database) load.Client { return versionColumn{db} })},
	},
}

type postgres struct{ cluster }

func startPostgres(ctx context.Context) (Service, error) {
	s, err := testserver.Postgres(ctx)
	if err != nil {
		return nil, err
	}
	p := postgres{cluster{s}}
	err = p.exec(ctx,
		`CREATE TABLE locks (name text PRIMARY KEY, owner bigint NOT NULL, expires timestamptz NOT NULL)`,
		`CREATE TABLE resources (name text PRIMARY KEY, version bigint NOT NULL)`,
		`ALTER SYSTEM SET max_connections = 200`, // a row lock takes a connection for each waiter
	)
	err = errors.Join(err, s.Restart())
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p postgres) Sweep(ctx context.Context, _ load.Round) error {
	return p.exec(ctx, `TRUNCATE locks, resources`)
}

func (p postgres) exec(ctx context.Context, statements ...string) (err error) {
	conn, err := pgx.Connect(ctx, p.Connect())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.Close(ctx)) }()
	for _, sql := range statements {
		if _, err := conn.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

type database struct{ *pgxpool.Pool }

func (db database) Close() error {
	db.Pool.Close()
	return nil
}

// dialPostgres opens a connection for each worker, before the clock starts.
func dialPostgres(client func(database) load.Client) contest.Dial {
	return func(ctx context.Context, r load.Round, session int) (load.Client, error) {
		config, err := pgxpool.ParseConfig(r.Servers[session])
		if err != nil {
			return nil, err
		}
		config.MaxConns = int32(r.Workers)
		pool, err := pgxpool.NewWithConfig(ctx, config)
		if err != nil {
			return nil, err
		}
		for range r.Workers {
			conn, err := pool.Acquire(ctx)
			if err != nil {
				go pool.Close() // it waits for the deferred releases
				return nil, err
			}
			defer conn.Release()
		}
		return client(database{pool}), nil
	}
}

// lockTable holds a lock by owning a row with a unique key. The row has a lease, or a crash would keep it for ever.
type lockTable struct{ database }

func (db lockTable) Open(name string) load.Lock {
	const (
		take = `INSERT INTO locks VALUES ($1, $2, now() + $3::interval) ON CONFLICT (name)
			DO UPDATE SET owner = excluded.owner, expires = excluded.expires WHERE locks.expires < now()`
		release = `DELETE FROM locks WHERE name = $1 AND owner = $2`
	)
	return func(ctx context.Context, _ bool, work func(load.Hold)) error {
		owner := rand.Int64()
		for {
			until := time.Now().Add(load.Lease)
			tag, err := db.Exec(ctx, take, name, owner, load.Lease)
			if err != nil {
				return err
			}
			if tag.RowsAffected() == 1 {
				work(lease(until))
				break
			}
			// Nothing says when the row goes, so poll, at the pace that redsync does.
			time.Sleep(50*time.Millisecond + rand.N(200*time.Millisecond))
		}
		tag, err := db.Exec(ctx, release, name, owner)
		if err == nil && tag.RowsAffected() == 0 {
			return errExpired
		}
		return err
	}
}

// rowLock holds a lock with SELECT … FOR UPDATE, for the length of a transaction.
type rowLock struct{ database }

func (db rowLock) Open(name string) load.Lock {
	return func(ctx context.Context, _ bool, work func(load.Hold)) error {
		return pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
			for {
				tag, err := tx.Exec(ctx, `SELECT FROM resources WHERE name = $1 FOR UPDATE`, name)
				if err == nil && tag.RowsAffected() == 0 {
					// A row that we insert is ours until we commit.
					tag, err = tx.Exec(ctx, `INSERT INTO resources VALUES ($1, 0) ON CONFLICT DO NOTHING`, name)
				}
				if err != nil {
					return err
				}
				if tag.RowsAffected() == 1 {
					work(nil)
					return nil
				}
			}
		})
	}
}

// versionColumn takes no lock: it commits only if the version is the one that it read, and else works again.
type versionColumn struct{ database }

func (versionColumn) Optimistic() {}

func (db versionColumn) Open(name string) load.Lock {
	const (
		read   = `SELECT coalesce((SELECT version FROM resources WHERE name = $1), 0)`
		commit = `INSERT INTO resources VALUES ($1, 1) ON CONFLICT (name)
			DO UPDATE SET version = resources.version + 1 WHERE resources.version = $2`
	)
	return func(ctx context.Context, _ bool, work func(load.Hold)) error {
		for {
			var version int64
			if err := db.QueryRow(ctx, read, name).Scan(&version); err != nil {
				return err
			}
			work(nil)
			if tag, err := db.Exec(ctx, commit, name, version); err != nil || tag.RowsAffected() == 1 {
				return err
			}
		}
	}
}
