package report

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTable(t *testing.T) {
	table := Table{Title: "T", Note: "How.", Columns: []string{"a", "b"}}
	table.Add("1", "x|y")
	assert.Equal(t, "### T\n\nHow.\n\n| a | b |\n|---|---|\n| 1 | x\\|y |\n", table.String())
}

func TestFigures(t *testing.T) {
	for want, got := range map[string]string{
		"12,346":  Count(12345.6),
		"0.0123":  Number(0.01234),
		"10.0":    Number(9.996),
		"9.99":    Number(9.994),
		"0":       Number(0),
		"0.949×":  Ratio(0.949),
		"1,268×":  Ratio(1268.2),
		None:      Ratio(0),
		"1.50 s":  Duration(1500 * time.Millisecond),
		"12.0 ms": Duration(12 * time.Millisecond),
		"250 µs":  Duration(250 * time.Microsecond),
		"1.5 kB":  Bytes(1500),
	} {
		assert.Equal(t, want, got)
	}
}

func TestVerdict(t *testing.T) {
	assert.Equal(t, "**missed**", Verdict(0.949, 0.95, 1.15))
	assert.Equal(t, "reached", Verdict(0.95, 0.95, 1.15))
	assert.Equal(t, "reached", Verdict(9, 0.9, 0))
	assert.Equal(t, "aim reached", Verdict(1.15, 0.95, 1.15))
	assert.Equal(t, None, Verdict(0, 0.95, 1.15))
}
