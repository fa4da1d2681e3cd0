package integration

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/znode"
)

func TestBusyTryNamesTheHolderAndNotAWaiter(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		d.contend(d.ctx)
		err := refusal(d.ctx, t, d.call(d.client(), recipes.WithMaxWait(0)), recipes.ErrBusy)
		require.ErrorContains(t, err, `held by "holder"`)
	}, session.WithID("holder"))
}

func TestBusyErrorNamesOtherKindsOfHolder(t *testing.T) {
	s := begin(t)
	a, b := s.client(session.WithID("holder\x1b")), s.client()
	requireHolder := func(lock lockFunc, expected string) {
		require.ErrorContains(t, refusal(s.ctx, t, lock, recipes.ErrBusy), expected)
	}
	h := s.hold(a.mutex(keepForGood).Lock)
	requireHolder(a.mutex(keepForGood).TryLock, `this session ("holder\x1b")`)
	// After a maximum wait the holder is read within 40 ms, which a busy machine can miss.
	testkit.Until(t, "an expired wait names the holder", func() bool {
		err := refusal(s.ctx, t, b.mutex(recipes.WithMaxWait(300*time.Millisecond)).Lock, recipes.ErrBusy)
		return strings.Contains(err.Error(), `held by "holder\x1b"`)
	})
	s.unlock(h)

	s.create(s.sub(0))
	_, err := s.witness.Create(s.sub(0)+"/lock-", []byte("10.0.0.7"), zk.FlagEphemeral|zk.FlagSequence, zk.WorldACL(zk.PermAll))
	require.NoError(t, err)
	requireHolder(b.mutexAt(s.sub(0)).TryLock, `held by "10.0.0.7"`)

	record, err := znode.Record(a.Session)
	require.NoError(t, err)
	for data, isShown := range map[string]bool{string(record): true, "holder's private data": false} {
		register := func(c *client) lockFunc {
			return func(ctx context.Context) (*recipes.Hold, error) {
				return c.znode(s.sub(1)).Register(ctx, []byte(data), recipes.WithMaxWait(0))
			}
		}
		h := s.hold(register(a))
		require.Equal(t, isShown, strings.Contains(refusal(s.ctx, t, register(b), recipes.ErrBusy).Error(), "holder"), data)
		s.unlock(h)
	}
}
