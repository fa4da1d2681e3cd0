package fence

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/fence"
	"github.com/zkrecipes/zkrecipes/fence/sqlfence"
)

func TestOnlyLowerTokensAreRefused(t *testing.T) {
	everywhere(t, func(t *testing.T, f *fixture) {
		rising := []int64{1, 2, 1 << 53, 1<<53 + 1, math.MaxInt64 - 1, math.MaxInt64}
		for i, token := range rising {
			require.NoError(t, f.commit(t.Context(), "r", token))
			require.NoError(t, f.commit(t.Context(), "r", token), "an equal token")
			if i > 0 {
				require.Equal(t, &fence.StaleError{Resource: "r", Token: rising[i-1], Highest: token},
					f.commit(t.Context(), "r", rising[i-1]))
			}
		}
	})
}

func TestTokensBelowOneAreRefusedEvenByANewFence(t *testing.T) {
	everywhere(t, func(t *testing.T, f *fixture) {
		for _, token := range []int64{0, -1, math.MinInt64} {
			require.ErrorIs(t, f.commit(t.Context(), "r", token), fence.ErrInvalidToken)
		}
	})
}

func TestCommittedRefusalDoesNotLowerTheFence(t *testing.T) {
	everywhere(t, func(t *testing.T, f *fixture) {
		require.NoError(t, f.commit(t.Context(), "r", 3))
		tx := f.begin(t)
		require.ErrorIs(t, f.Check(t.Context(), tx, "r", 1), fence.ErrStale)
		require.NoError(t, tx.Commit())
		require.ErrorIs(t, f.commit(t.Context(), "r", 2), fence.ErrStale)
	})
}

func TestNamesAreExact(t *testing.T) {
	long := strings.Repeat("x", sqlfence.MaxResourceLen-1)
	names := []string{"a", "A", "a ", "a  ", " a", " ", "a\t", "á", "a\u0301", "ss", "ß", "😀", "😁", "?", "????",
		`it's \ "%_`, long + "a", long + "b", long + " ", long, strings.Repeat("😀", sqlfence.MaxResourceLen/4)}
	everywhere(t, func(t *testing.T, f *fixture) {
		// The tokens fall, so a name taken for an earlier one is refused.
		for i, name := range names {
			require.NoError(t, f.commit(t.Context(), name, int64(100-i)), "%q", name)
		}
		reader := f.connect(t, "").db // in the default character set
		for i, name := range names {
			require.ErrorIs(t, f.commit(t.Context(), name, int64(99-i)), fence.ErrStale, "%q", name)

			var stored string
			require.NoError(t, reader.QueryRow(fmt.Sprintf("SELECT resource FROM %s WHERE token = %d", f.table, 100-i)).Scan(&stored))
			require.Equal(t, name, stored)
		}
	})
}

func TestRivalWaitsForTheOutcome(t *testing.T) {
	everywhere(t, func(t *testing.T, f *fixture) {
		for _, c := range []struct {
			name  string
			prior int64 // committed beforehand, unless 0
			rival int64 // arrives while token 5 is uncommitted
			end   func(*sql.Tx) error
			want  error
		}{
			{"first insert, lower rival", 0, 4, (*sql.Tx).Commit, fence.ErrStale},
			{"first insert, equal rival", 0, 5, (*sql.Tx).Commit, nil},
			{"first insert, higher rival", 0, 6, (*sql.Tx).Commit, nil},
			{"first insert rolled back", 0, 4, (*sql.Tx).Rollback, nil},
			{"raise, lower rival", 1, 4, (*sql.Tx).Commit, fence.ErrStale},
			{"raise rolled back", 1, 4, (*sql.Tx).Rollback, nil},
			{"unchanged row, higher rival", 5, 6, (*sql.Tx).Commit, nil},
		} {
			if c.prior != 0 {
				require.NoError(t, f.commit(t.Context(), c.name, c.prior))
			}
			tx := f.begin(t)
			require.NoError(t, f.Check(t.Context(), tx, c.name, 5))
			rival := f.blocked(t, 1, c.name, c.rival)
			require.NoError(t, c.end(tx))
			require.ErrorIs(t, <-rival, c.want, c.name)
		}
	})
}

func TestRivalsRaceForARolledBackFirstInsert(t *testing.T) {
	everywhere(t, func(t *testing.T, f *fixture) {
		tx := f.begin(t)
		require.NoError(t, f.Check(t.Context(), tx, "r", 9))
		low, high := f.blocked(t, 1, "r", 1), f.blocked(t, 2, "r", 2)
		require.NoError(t, tx.Rollback())

		require.NoError(t, <-high)
		if err := <-low; err != nil {
			require.ErrorIs(t, err, fence.ErrStale)
		}
		require.Equal(t, &fence.StaleError{Resource: "r", Token: 1, Highest: 2}, f.commit(t.Context(), "r", 1))
	})
}

func TestOtherResourcesDoNotWait(t *testing.T) {
	everywhere(t, func(t *testing.T, f *fixture) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		require.NoError(t, f.commit(ctx, "b", 1))
		tx := f.begin(t)
		require.NoError(t, f.Check(ctx, tx, "b", 2))
		require.NoError(t, f.Check(ctx, tx, "d", 2))
		for _, neighbour := range []string{"a", "c", "e", "a"} {
			require.NoError(t, f.commit(ctx, neighbour, 1))
		}
	})
}

func TestOldSnapshotDoesNotAdmitAStaleToken(t *testing.T) {
	everywhere(t, func(t *testing.T, f *fixture) {
		f.exec(t, "CREATE TABLE "+f.table+"_data AS SELECT 0 AS n")
		require.NoError(t, f.commit(t.Context(), "old", 1))
		for _, resource := range []string{"old", "new"} {
			tx := f.begin(t)
			require.NoError(t, tx.QueryRow("SELECT n FROM "+f.table+"_data").Scan(new(int)))
			require.NoError(t, f.commit(t.Context(), resource, 2))

			err := f.Check(t.Context(), tx, resource, 1)
			require.True(t, errors.Is(err, fence.ErrStale) || isConflict(err), "%s: %v", resource, err)
			require.NoError(t, tx.Rollback())
		}
	})
}

func TestAdmittedTransactionsAreSerialAndInTokenOrder(t *testing.T) {
	everywhere(t, func(t *testing.T, f *fixture) {
		data := f.table + "_data"
		f.exec(t, "CREATE TABLE "+data+" AS SELECT 0 AS writes, 0 AS token")
		write := func(tx *sql.Tx, token int64) error {
			if err := f.Check(t.Context(), tx, "r", token); err != nil {
				return err
			}
			var writes, last int64
			if err := tx.QueryRow("SELECT writes, token FROM "+data).Scan(&writes, &last); err != nil {
				return err
			}
			if token < last {
				return fmt.Errorf("token %d admitted after %d", token, last)
			}
			_, err := tx.Exec(fmt.Sprintf("UPDATE %s SET writes = %d, token = %d", data, writes+1, token))
			return err
		}

		var admitted atomic.Int64
		var group errgroup.Group
		group.SetLimit(8)
		for i := range int64(60) {
			group.Go(func() error {
				err := f.transact(t.Context(), func(tx *sql.Tx) error { return write(tx, 1+i/3) })
				if err == nil {
					admitted.Add(1)
				} else if !errors.Is(err, fence.ErrStale) {
					return err
				}
				return nil
			})
		}
		require.NoError(t, group.Wait())

		var writes, last int64
		require.NoError(t, f.db.QueryRow("SELECT writes, token FROM "+data).Scan(&writes, &last))
		require.Equal(t, admitted.Load(), writes)
		require.EqualValues(t, 20, last)
	})
}

func TestCreateTable(t *testing.T) {
	for schema, d := range map[string]database{"public": postgres, "test": mariaDB} {
		t.Run(string(d.dialect), func(t *testing.T) {
			f := d.connect(t, "")
			require.ErrorContains(t, f.commit(t.Context(), "r", 1), f.table, "the table is missing")

			var group errgroup.Group
			for range 8 {
				group.Go(func() error { return f.CreateTable(t.Context(), f.db) })
			}
			require.NoError(t, group.Wait())
			require.NoError(t, f.commit(t.Context(), "r", 2))
			require.NoError(t, f.CreateTable(t.Context(), f.db))
			require.ErrorIs(t, f.commit(t.Context(), "r", 1), fence.ErrStale)

			var err error
			for _, reserved := range []string{"order", schema + ".order"} {
				f.Fence, err = sqlfence.New(d.dialect, reserved)
				require.NoError(t, err)
				require.NoError(t, f.CreateTable(t.Context(), f.db))
				require.NoError(t, f.commit(t.Context(), "r", 1))
			}

			f.Fence, err = sqlfence.New(d.dialect, "absent.fences")
			require.NoError(t, err)
			require.ErrorContains(t, f.CreateTable(t.Context(), f.db), "create table absent.fences")
		})
	}
}

func TestInexactTableIsReported(t *testing.T) {
	for _, c := range []struct {
		database
		params, column, name string
	}{
		{mariaDB, "", "VARCHAR(512) CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci", "ABC"},
		{mariaDB, "", "VARCHAR(512) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin", "abc "},
		{mariaDB, "?sql_mode=''", "VARCHAR(3) CHARACTER SET utf8mb4 COLLATE utf8mb4_nopad_bin", "abcd"},
		{postgres, "", "varchar(3)", "abc "},
	} {
		f := c.connect(t, c.params)
		f.exec(t, "CREATE TABLE "+f.table+" (resource "+c.column+" PRIMARY KEY, token BIGINT NOT NULL)")
		require.NoError(t, f.commit(t.Context(), "abc", 1))
		require.ErrorContains(t, f.commit(t.Context(), c.name, 2), "does not keep the name", c.column)
	}
}
