package contest

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/bench/internal/load"
)

// steady is a ground and a team that does a set number of cycles, and notes when it plays.
type steady struct {
	name   string
	cycles int
	order  *strings.Builder
	roots  map[string]bool
}

func (s steady) Prepare(_ context.Context, r *load.Round) error { s.roots[r.Root] = true; return nil }
func (s steady) Requests(context.Context) (int64, error)        { return 0, nil }
func (s steady) Sweep(context.Context, load.Round) error        { return nil }
func (s steady) Close() error                                   { return nil }
func (s steady) Join(context.Context, load.Round) (Team, error) { return s, nil }

func (s steady) Play(context.Context) (load.Tally, error) {
	s.order.WriteString(s.name)
	return load.Tally{Waits: [][]time.Duration{make([]time.Duration, s.cycles)}, Elapsed: time.Second, Cycles: s.cycles}, nil
}

func TestMatch(t *testing.T) {
	var order strings.Builder
	roots := map[string]bool{}
	var field []Contestant
	for i, name := range []string{"a", "b", "c"} {
		s := steady{name, 1 << i, &order, roots}
		field = append(field, Contestant{Name: name, Ground: s, Join: s.Join})
	}
	result, err := (&Referee{Rounds: 3}).Match(t.Context(), load.Shape{}, field)
	require.NoError(t, err)
	assert.Equal(t, "abcbcacab", order.String())
	assert.Len(t, roots, 9, "every round has its own subtree")
	assert.Equal(t, 0.25, result.Ratio("a"), "against the better peer")
	assert.Equal(t, 2.0, result.Ratio("c"))
	assert.Zero(t, result.Ratio("absent"))
}
