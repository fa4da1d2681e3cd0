package main

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

func TestNobodyReadsAHalfBuiltCache(t *testing.T) {
	servers, dir := zktest.Start(t).ConnectString(), t.TempDir()
	var processes sync.WaitGroup
	defer processes.Wait()
	for process := range 3 {
		s, err := session.Open(t.Context(), servers)
		require.NoError(t, err)
		t.Cleanup(func() { s.Close() })
		c := newCache(s, dir)
		processes.Go(func() {
			for round := range 20 {
				build := fmt.Sprint(process, "/", round)
				contents, err := c.rebuild(t.Context(), build)
				assert.NoError(t, err)
				assert.Equal(t, []string{build, build, build}, contents)
				for range 5 {
					contents, err = c.read(t.Context())
					assert.NoError(t, err)
					assert.Len(t, slices.Compact(contents), 1)
				}
			}
		})
	}
}
