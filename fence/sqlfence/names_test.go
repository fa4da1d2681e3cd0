package sqlfence_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/fence/sqlfence"
)

func TestNewRefusesBadInput(t *testing.T) {
	for _, table := range []string{"", "Fences", "1st", "a.b.c", "a.", "my fences", `a"b`, "a\n", strings.Repeat("a", 64)} {
		_, err := sqlfence.New(sqlfence.Postgres, table)
		require.ErrorContains(t, err, "invalid table", "%q", table)
	}
	_, err := sqlfence.New("sqlite", "fences")
	require.ErrorContains(t, err, `unknown dialect "sqlite"`)
}

func TestBadResourceNeverReachesTheDatabase(t *testing.T) {
	f, err := sqlfence.New(sqlfence.MariaDB, "fences")
	require.NoError(t, err)
	for name, cause := range map[string]string{
		"":                       "empty",
		strings.Repeat("a", 513): "513 bytes, and the limit is 512",
		strings.Repeat("é", 257): "514 bytes",
		"a\xff":                  "not UTF-8",
		"a\x00":                  "NUL",
	} {
		err := f.Check(t.Context(), nil, name, 1)
		require.ErrorIs(t, err, sqlfence.ErrInvalidResource)
		require.ErrorContains(t, err, cause)
	}
}
