package sqlfence

import (
	"context"
	"database/sql"
	"encoding/hex"
	"fmt"
)

// Dialect is a kind of database.
type Dialect string

const (
	// Postgres is PostgreSQL.
	Postgres Dialect = "postgres"
	// MariaDB is MariaDB with InnoDB.
	MariaDB Dialect = "mariadb"
	// MySQL is MySQL 8 with InnoDB. It differs from MariaDB only in the name of
	// the byte-exact collation.
	MySQL Dialect = "mysql"
)

// statements is the SQL for one table.
type statements struct {
	create string
	// raise locks the resource's row, making it if need be, lifts it to token
	// if it is lower, and returns it as it is now, whatever tx's snapshot says.
	raise func(ctx context.Context, tx *sql.Tx, resource string, token int64) (row, error)
}

type row struct {
	resource string
	token    int64
}

func (d Dialect) statements(table string) (statements, error) {
	switch d {
	case Postgres:
		return postgres(quote(table, `"`)), nil
	// Not utf8mb4_bin, which ignores trailing spaces.
	case MariaDB:
		return innoDB(quote(table, "`"), "utf8mb4_nopad_bin"), nil
	case MySQL:
		return innoDB(quote(table, "`"), "utf8mb4_0900_bin"), nil
	}
	return statements{}, fmt.Errorf("sqlfence: unknown dialect %q: want %q, %q or %q", d, Postgres, MariaDB, MySQL)
}

func postgres(table string) statements {
	upsert := `INSERT INTO ` + table + ` AS seen (resource, token) VALUES ($1, $2)
		ON CONFLICT (resource) DO UPDATE SET token = GREATEST(seen.token, EXCLUDED.token)
		RETURNING resource, token`

	return statements{
		create: fmt.Sprintf(`CREATE TABLE IF NOT EXISTS %s (
  resource text COLLATE "C" PRIMARY KEY,
  token    bigint NOT NULL
)`, table),
		raise: func(ctx context.Context, tx *sql.Tx, resource string, token int64) (r row, err error) {
			err = tx.QueryRowContext(ctx, upsert, resource, token).Scan(&r.resource, &r.token)
			return r, err
		},
	}
}

func innoDB(table, collation string) statements {
	// Names travel as bytes, which the connection's character set cannot alter.
	name := `CONVERT(UNHEX(?) USING utf8mb4) COLLATE ` + collation
	upsert := `INSERT INTO ` + table + ` (resource, token) VALUES (` + name + `, ?)
		ON DUPLICATE KEY UPDATE token = GREATEST(token, ?)`
	// The count of affected rows cannot tell an equal token from a lower one,
	// and a read without FOR UPDATE could come from an old snapshot.
	read := `SELECT CAST(resource AS BINARY), token FROM ` + table + ` WHERE resource = ` + name + ` FOR UPDATE`

	return statements{
		create: fmt.Sprintf(`CREATE TABLE IF NOT EXISTS %s (
  resource VARCHAR(%d) CHARACTER SET utf8mb4 COLLATE %s PRIMARY KEY,
  token    BIGINT NOT NULL
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC`, table, MaxResourceLen, collation),
		raise: func(ctx context.Context, tx *sql.Tx, resource string, token int64) (r row, err error) {
			encoded := hex.EncodeToString([]byte(resource))
			_, err = tx.ExecContext(ctx, upsert, encoded, token, token)
			if err == nil {
				err = tx.QueryRowContext(ctx, read, encoded).Scan(&r.resource, &r.token)
			}
			return r, err
		},
	}
}
