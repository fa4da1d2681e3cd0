package guard

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// A process must not be able to hide behind its name.
func FuzzParseStat(f *testing.F) {
	f.Add("sleep", 1, 2)
	f.Add(") Z 1 1 (\n", 40, 41)
	f.Fuzz(func(t *testing.T, name string, parent, group int) {
		p, ok := parseStat(7, fmt.Appendf(nil, "7 (%s) S %d %d 9 0 -1", name, parent, group))
		require.True(t, ok)
		require.Equal(t, process{pid: 7, parent: parent, group: group}, p)
		parseStat(7, []byte(name))
	})
}
