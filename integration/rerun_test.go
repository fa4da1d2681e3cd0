package integration

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/once"
)

func TestRerunRepeatsTheLastTickAndLeavesItClaimed(t *testing.T) {
	tr := newTree(t)
	job := once.Cron(tr.s, tr.root+"/job", "@every 876000h")
	var ticks []time.Time
	run := func(ctx context.Context, _ *recipes.Hold) error {
		ticks = append(ticks, once.TickOf(ctx))
		require.ErrorIs(t, job.Rerun(t.Context(), nil), recipes.ErrBusy)
		require.ErrorIs(t, job.Rerun(ctx, nil), recipes.ErrBusy)
		return nil
	}
	require.ErrorIs(t, job.Rerun(t.Context(), run), once.ErrNeverRun)
	require.NoError(t, job.Do(t.Context(), run))
	require.NoError(t, job.Rerun(t.Context(), run))
	require.ErrorIs(t, job.Do(t.Context(), run), once.ErrClaimed)

	last, err := job.Last(t.Context())
	require.NoError(t, err)
	require.Equal(t, []time.Time{last.Tick, last.Tick}, ticks)
	require.Equal(t, 2, last.Attempt)
	require.Equal(t, last.Tick.Add(876000*time.Hour), last.Next)
}
