//go:build unix

package main

import (
	"context"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

func TestTheLeaderDrainsBeforeItHandsOver(t *testing.T) {
	servers := zktest.Start(t).ConnectString()
	steps, finish, exited := make(chan context.Context, 1), make(chan struct{}), make(chan error)
	go func() {
		exited <- run(servers, func(ctx context.Context) error {
			steps <- ctx
			<-finish
			return nil
		})
	}()
	step := <-steps
	s, err := session.Open(t.Context(), servers)
	require.NoError(t, err)
	defer s.Close()

	require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGTERM))
	_, err = leader.New(s, "/elections/controller", recipes.WithMaxWait(time.Second)).Campaign(t.Context())
	require.ErrorIs(t, err, recipes.ErrBusy, "the step keeps the term")
	require.NoError(t, step.Err())

	close(finish)
	require.NoError(t, <-exited)
	_, err = leader.New(s, "/elections/controller").Campaign(t.Context())
	require.NoError(t, err)
}
