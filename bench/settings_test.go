package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPick(t *testing.T) {
	names := []string{"hot", "hot1ms", "solo"}
	for want, g := range map[string]globs{"hot hot1ms solo": nil, "hot solo": {"solo", "hot"}, "hot hot1ms": {"hot*"}} {
		got, err := pick(g, names, strings.Clone)
		require.NoError(t, err)
		assert.Equal(t, want, strings.Join(got, " "))
	}
	_, err := pick(globs{"hot", "sole"}, names, strings.Clone)
	assert.EqualError(t, err, `"sole" matches none of hot, hot1ms, solo`)
}
