package clock

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestSleepCountsAndASetWallClockDoesNot(t *testing.T) {
	var drift, slept time.Duration
	asked := 0
	c := System()
	c.before, c.drift = 0, func(time.Time) time.Duration { return drift }
	c.asleep = func() time.Duration {
		asked++
		return slept
	}
	start := c.Now()
	require.Zero(t, asked)

	drift = 24 * time.Hour
	require.Less(t, c.Now().Sub(start), time.Hour)
	require.Equal(t, start, c.Plain(start))

	drift, slept = drift+time.Hour, time.Hour
	require.GreaterOrEqual(t, c.Now().Sub(start), time.Hour)
	require.GreaterOrEqual(t, time.Since(c.Plain(start)), time.Hour)
	require.Equal(t, 2, asked)
}

func TestAMachineThatStaysAwakeHasNotSlept(t *testing.T) {
	c := System()
	time.Sleep(200 * time.Millisecond)
	require.Less(t, (asleep() - c.before).Abs(), 100*time.Millisecond)
}
