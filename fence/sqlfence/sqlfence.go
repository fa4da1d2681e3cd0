// Package sqlfence refuses stale fencing tokens inside a database/sql
// transaction, on PostgreSQL, MariaDB and MySQL. It imports no driver.
//
// The caller's duties:
//
//  1. Create the table once, with [Fence.CreateTable] or from [Fence.Schema].
//  2. Call [Fence.Check] first in every transaction that reads or writes the
//     resource under the lock. What was read before the check may be stale.
//  3. Roll back if it returns any error.
//
// The table has one row for each resource: its name as text in the primary
// key "resource", and the highest committed token in the 64-bit column "token".
package sqlfence

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/zkrecipes/zkrecipes/fence"
)

// Fence checks tokens against one table. It is safe for concurrent use.
type Fence struct {
	table string
	sql   statements
}

// New returns a fence kept in table, which is "name" or "schema.name" in
// lower-case letters, digits and underscores. It does no I/O.
func New(dialect Dialect, table string) (*Fence, error) {
	if err := checkTable(table); err != nil {
		return nil, err
	}
	statements, err := dialect.statements(table)
	if err != nil {
		return nil, err
	}
	return &Fence{table: table, sql: statements}, nil
}

// Schema returns the statement that creates the table, for a migration tool.
func (f *Fence) Schema() string { return f.sql.create }

// CreateTable creates the table unless it exists. Several processes may call
// it at once.
func (f *Fence) CreateTable(ctx context.Context, db *sql.DB) error {
	_, err := db.ExecContext(ctx, f.sql.create)
	if err != nil {
		// PostgreSQL fails the loser of a race despite IF NOT EXISTS, but only
		// once the winner has committed, so a second try finds the table.
		_, err = db.ExecContext(ctx, f.sql.create)
	}
	if err != nil {
		return fmt.Errorf("sqlfence: create table %s: %w", f.table, err)
	}
	return nil
}

// Check returns a [*fence.StaleError] if token is lower than the highest seen
// for resource. Otherwise it records token, as part of tx. An equal token
// passes, so one hold can run many transactions.
//
// It locks the resource's row: a rival's Check waits until tx ends. Where the
// database reports a serialization failure or a deadlock instead, the driver's
// error is wrapped, and the caller can retry in a new transaction.
//
// Names are compared byte for byte. One that is empty, is longer than
// [MaxResourceLen] or is not UTF-8 text gets [ErrInvalidResource], and a token
// below 1 gets [fence.ErrInvalidToken].
func (f *Fence) Check(ctx context.Context, tx *sql.Tx, resource string, token int64) error {
	if err := cmp.Or(checkResource(resource), fence.CheckToken(token)); err != nil {
		return err
	}
	stored, err := f.sql.raise(ctx, tx, resource, token)
	switch {
	case errors.Is(err, sql.ErrNoRows), err == nil && stored.resource != resource:
		return fmt.Errorf("sqlfence: table %s does not keep the name %q exactly: create it as Schema does", f.table, resource)
	case err != nil:
		return fmt.Errorf("sqlfence: check %q: %w", resource, err)
	case stored.token > token:
		return &fence.StaleError{Resource: resource, Token: token, Highest: stored.token}
	}
	return nil
}
