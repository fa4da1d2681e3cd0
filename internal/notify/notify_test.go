package notify

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBroadcastWakesOnlyThoseWhoListenedBefore(t *testing.T) {
	woken := func(listener <-chan struct{}) bool {
		select {
		case <-listener:
			return true
		default:
			return false
		}
	}
	var c Condition
	c.Broadcast()
	first, second := c.Listen(), c.Listen()
	require.False(t, woken(first))
	c.Broadcast()
	require.True(t, woken(first) && woken(second))
	require.False(t, woken(c.Listen()))
}
