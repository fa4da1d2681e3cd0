package integration

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/znode"
)

func TestCallsThatWaitForOneNameSendNothingMeanwhile(t *testing.T) {
	s := begin(t)
	register := func(c *client) lockFunc {
		return func(ctx context.Context) (*recipes.Hold, error) {
			return znode.New(c.Session, s.sub(0)).Register(ctx, nil)
		}
	}
	h, b := s.hold(register(s.client())), s.client()
	b.link.Delay(time.Millisecond) // so that their tries overlap
	var waiters []*testkit.Pending[any]
	for range 8 {
		waiters = append(waiters, start(s.ctx, func(ctx context.Context) error {
			h, err := register(b)(ctx)
			if err != nil {
				return err
			}
			return h.Unlock()
		}))
	}
	testkit.Until(t, "one has tried", func() bool { return len(b.meter.read().batches) > 0 })
	for _, waiter := range waiters {
		waiter.Waits(t)
	}
	require.LessOrEqual(t, len(b.meter.read().batches), 2*len(waiters))
	s.unlock(h)
	for _, waiter := range waiters {
		waiter.Succeeds(t)
	}
}
