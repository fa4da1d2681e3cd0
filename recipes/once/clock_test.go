package once

import (
	"context"
	"crypto/rand"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

const year, patience = 365 * 24 * time.Hour, 30 * time.Second

// hosts returns a job, and a function that calls it as a host whose clock is off by skew.
func hosts(t *testing.T, period time.Duration) (job *Job, call func(skew time.Duration) error) {
	if testing.Short() {
		t.Skip("needs a server")
	}
	s, err := session.Open(t.Context(), os.Getenv("ZK_SERVERS"))
	require.NoError(t, err)
	t.Cleanup(func() { s.Close() })
	job = New(s, recipes.Path("/jobs", rand.Text()), period, WithRetry(), recipes.WithMaxWait(patience))
	return job, func(skew time.Duration) error {
		host := *job
		host.now = func() time.Time { return time.Now().Add(skew) }
		return host.Do(t.Context(), func(context.Context, *recipes.Hold) error { return nil })
	}
}

func TestWrongClockCannotRunAnotherTick(t *testing.T) {
	// The second tick since the epoch began a minute ago, and lasts for decades.
	_, call := hosts(t, time.Since(time.Unix(0, 0))-time.Minute)
	require.NoError(t, call(0))
	for _, skew := range []time.Duration{-2 * time.Minute, -time.Hour, -20 * year, 100 * year} {
		require.ErrorIs(t, call(skew), ErrClaimed, "off by %v", skew)
	}
}

func TestClockFarAheadDoesNotBlockFutureTicks(t *testing.T) {
	job, call := hosts(t, 200*time.Millisecond)
	require.NoError(t, call(year))
	run, err := job.Last(t.Context())
	require.NoError(t, err)
	require.WithinDuration(t, time.Now(), run.Tick, time.Minute)
	require.Eventually(t, func() bool { return call(0) == nil }, patience, 10*time.Millisecond, "a host with the right time runs a tick")
}

func TestRunOnAWrongClockFiresByTheEnsembles(t *testing.T) {
	const period = time.Second
	for _, skew := range []time.Duration{year + period/3, -time.Hour - period/3} {
		job, _ := hosts(t, period)
		job.now = func() time.Time { return time.Now().Add(skew) }
		ctx, stop := context.WithTimeout(t.Context(), patience)
		var ticks []time.Time
		require.ErrorIs(t, job.Run(ctx, func(ctx context.Context, _ *recipes.Hold) error {
			require.WithinRange(t, TickOf(ctx), time.Now().Add(-time.Minute), time.Now())
			ticks = append(ticks, TickOf(ctx))
			if len(ticks) == 3 {
				stop()
			}
			return nil
		}), context.Canceled)
		require.IsIncreasing(t, ticks)
	}
}

// The server's clock cannot be set, so the day that loses an hour lasts 3 s.
func TestFiringThatComesEarlyIsTheNextTicks(t *testing.T) {
	const period = 3 * time.Second
	job, _ := hosts(t, period)
	midnight := time.Now().Truncate(period).Add(period)
	for day, firing := range []time.Duration{0, period - period/24, 2*period - period/24} {
		time.Sleep(time.Until(midnight.Add(firing)))
		job.now = func() time.Time { return midnight.Add(firing) }
		require.NoError(t, job.Do(t.Context(), func(ctx context.Context, _ *recipes.Hold) error {
			require.True(t, midnight.Add(time.Duration(day)*period).Equal(TickOf(ctx)))
			return nil
		}))
		require.ErrorIs(t, job.Do(t.Context(), nil), ErrClaimed)
	}
}
