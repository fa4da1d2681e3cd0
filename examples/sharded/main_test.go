package main

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/zktest"
)

func TestEachMessageIsHandledOnceAsWorkersComeAndGo(t *testing.T) {
	servers := zktest.Start(t).ConnectString()
	var mu sync.Mutex
	next, owners := make([]int, partitions), make([]string, partitions)
	start := func(name string) (stop func()) {
		ctx, cancel := context.WithCancel(t.Context())
		exited := make(chan error)
		go func() {
			exited <- run(ctx, servers, func(_ context.Context, partition, offset int) error {
				mu.Lock()
				defer mu.Unlock()
				assert.Equal(t, next[partition], offset)
				next[partition], owners[partition] = offset+1, name
				return nil
			})
		}()
		return func() {
			cancel()
			require.ErrorIs(t, <-exited, context.Canceled)
		}
	}
	awaitShare := func(name string, share int) {
		require.Eventually(t, func() bool {
			mu.Lock()
			defer mu.Unlock()
			return len(slices.DeleteFunc(slices.Clone(owners), func(owner string) bool { return owner != name })) == share
		}, 30*time.Second, 10*time.Millisecond)
	}

	stopFirst := start("first")
	awaitShare("first", partitions)
	defer start("second")()
	awaitShare("second", partitions/2)
	stopFirst()
	awaitShare("second", partitions)
}
