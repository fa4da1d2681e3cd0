//go:build unix

package guard

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

type testLease struct {
	ctx context.Context
	end func() time.Time
}

func (l testLease) Context() context.Context { return l.ctx }
func (l testLease) ValidUntil() time.Time    { return l.end() }

func shell(t *testing.T, lease Lease, script string, args ...string) (Exit, error) {
	program, err := Find(append([]string{"sh", "-c", script}, args...))
	require.NoError(t, err)
	return Run(lease, Command{Program: program, Env: os.Environ(), Grace: 200 * time.Millisecond})
}

func TestRenewalsKeepTheCommandRunning(t *testing.T) {
	renewed := testLease{t.Context(), func() time.Time { return time.Now().Add(1500 * time.Millisecond) }}
	exit, err := shell(t, renewed, "sleep 2; exit 7")
	require.NoError(t, err)
	require.Equal(t, Exit{Code: 7}, exit)
}

func TestNothingStartsWithoutALease(t *testing.T) {
	lost, cancel := context.WithCancel(t.Context())
	cancel()
	for name, lease := range map[string]testLease{
		"lost":           {lost, func() time.Time { return time.Now().Add(time.Hour) }},
		"nearly run out": {t.Context(), func() time.Time { return time.Now().Add(100 * time.Millisecond) }},
	} {
		ran := filepath.Join(t.TempDir(), "ran")
		_, err := shell(t, lease, `: > "$0"`, ran)
		require.ErrorIs(t, err, ErrExpired, name)
		require.NoFileExists(t, ran, name)
	}
}

func TestLeftoversFinishOnlyWhileTheLeaseLasts(t *testing.T) {
	for left, finishes := range map[time.Duration]bool{time.Hour: true, 700 * time.Millisecond: false} {
		end, out := time.Now().Add(left), filepath.Join(t.TempDir(), "out")
		_, _ = shell(t, testLease{t.Context(), func() time.Time { return end }}, `(sleep 1; : > "$0") &`, out) // a slow start may find no lease
		_, err := os.Stat(out)
		require.Equal(t, finishes, err == nil, left)
	}
}

func TestArgumentsNeedNotBeText(t *testing.T) {
	lease := testLease{t.Context(), func() time.Time { return time.Now().Add(time.Hour) }}
	out := filepath.Join(t.TempDir(), "out")
	_, err := shell(t, lease, `printf '%s|' "$@" > "$0"`, out, "\xff\n", "")
	require.NoError(t, err)
	got, err := os.ReadFile(out)
	require.NoError(t, err)
	require.Equal(t, "\xff\n||", string(got))
}

func TestInstantsAreNeverLate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		at := time.Now().Add(time.Duration(rapid.Int64Range(-1e15, 1e15).Draw(t, "offset")))
		back := instantOf(at).time()
		require.LessOrEqual(t, back.Sub(at), time.Microsecond) // the resolution of macOS's clock
		require.WithinDuration(t, at, back, 5*time.Second)
	})
}

func TestFamilyIsWhatDescendsFromRootOrGroup(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const root = 2
		group := rapid.IntRange(0, 4).Draw(t, "group")
		var table, want []process
		belongs := map[int]bool{root: true}
		for pid := range rapid.IntRange(0, 40).Draw(t, "size") {
			p := process{pid: pid + 1, parent: rapid.IntRange(0, pid).Draw(t, "parent"), group: rapid.IntRange(0, 12).Draw(t, "its group")}
			table = append(table, p)
			if p.pid != root && (belongs[p.parent] || group != 0 && p.group == group) {
				belongs[p.pid], want = true, append(want, p)
			}
		}
		require.ElementsMatch(t, want, family(rapid.Permutation(table).Draw(t, "table"), root, group))
	})
}
