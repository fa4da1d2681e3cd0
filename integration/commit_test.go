package integration

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/recipes/multilock"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/recipes/rwlock"
	"github.com/zkrecipes/zkrecipes/zktest"
	"github.com/zkrecipes/zkrecipes/znode"
)

func (c *client) commit(ops ...znode.Op) error { return znode.Commit(c.scene.ctx, c.Session, ops...) }

func TestATransactionIsAllOrNothingAndNamesWhatFailed(t *testing.T) {
	s := begin(t)
	a := s.client()
	x, y := s.path+"/a/x", s.path+"/a/y"
	require.NoError(t, a.commit(znode.Check(x, znode.NoVersion), znode.Create(x, nil), znode.Set(x, []byte("1")), znode.Set(y, []byte("2"))))
	for want, op := range map[error]znode.Op{
		znode.ErrExists: znode.Create(x, nil), znode.ErrNotFound: znode.Delete(x + "z"), znode.ErrChanged: znode.Check(x, 0),
		znode.ErrNotEmpty: znode.Delete(s.path), recipes.ErrInvalidPath: znode.Set("x", nil), recipes.ErrInvalidArgument: {},
		recipes.ErrLimit: znode.Set(x, make([]byte, 1<<20)),
	} {
		require.ErrorIs(t, a.commit(znode.Set(y, []byte("never")), op), want)
	}
	require.ErrorIs(t, a.commit(znode.Check(x, znode.NoVersion)), znode.ErrChanged)
	require.ErrorIs(t, a.commit(znode.Delete(x), znode.Create(x+"/under", nil)), recipes.ErrInvalidArgument)
	require.Equal(t, "2", s.dataAt(y))
	require.NoError(t, a.commit(znode.Check(x, 1), znode.Delete(x), znode.Set(x, []byte("anew"))))
	require.Equal(t, "anew", s.dataAt(x))

	// A parent that comes after its child in the transaction exists by then.
	require.ErrorIs(t, a.commit(znode.Create(s.path+"/b/c", nil), znode.Create(s.path+"/b", nil)), znode.ErrExists)
	require.NoError(t, a.commit(znode.Set(s.path+"/b/c", nil), znode.Set(s.path+"/b", []byte("parent"))))
	require.Equal(t, "parent", s.dataAt(s.path+"/b"))

	a.link.LoseReply(zktest.SetData)
	require.ErrorIs(t, a.commit(znode.Set(x, nil), znode.Set(y, nil)), znode.ErrOutcomeUnknown)
	require.EqualValues(t, 1, s.stat(y).Version)
}

func TestHeldLetsOnlyALiveHoldWrite(t *testing.T) {
	s := begin(t)
	a := s.client()
	data := s.sub(9)
	s.create(data)
	write := func(h znode.Hold) error { return a.commit(znode.Held(h), znode.Set(data, nil)) }

	h := s.hold(mutex.New(a.Session, s.sub(0)).Lock)
	require.NoError(t, write(h))
	require.ErrorIs(t, s.client().commit(znode.Held(h)), recipes.ErrInvalidArgument)
	require.ErrorIs(t, write((*recipes.Hold)(nil)), recipes.ErrInvalidArgument)
	s.unlock(h)
	require.ErrorIs(t, write(h), recipes.ErrNotHeld)

	term := must(s.ctx, t, leader.New(a.Session, s.sub(1)).Campaign)
	require.NoError(t, write(term))
	require.NoError(t, a.link.Expire())
	require.Error(t, write(term))
	s.awaitEnd(term.Context(), recipes.ErrLost)
	require.ErrorIs(t, write(term), recipes.ErrLost)

	// A young node is not watched yet, so it is the ensemble that refuses.
	both := must(s.ctx, t, multilock.New(a.Session, []multilock.Member{multilock.Exclusive(s.sub(2)), multilock.Exclusive(s.sub(3))}).Lock)
	require.NoError(t, write(both))
	s.delete(s.sub(2) + "/" + s.witness.Nodes(s.sub(2))[0])
	require.ErrorIs(t, write(both), recipes.ErrLost)
	require.EqualValues(t, 3, s.stat(data).Version)

	lock := rwlock.New(a.Session, s.sub(4))
	writer := s.hold(lock.Lock)
	reader := must(writer.Context(), t, lock.RLock)
	downgrade := start(s.ctx, func(context.Context) error { return writer.Unlock() })
	require.NoError(t, write(reader))
	downgrade.Succeeds(t)
	require.NoError(t, write(reader))
}

// Callers of one session take turns on one node, which the ensemble cannot tell apart.
func TestNoTurnPassesWhileAGuardedWriteIsInFlight(t *testing.T) {
	s := begin(t)
	a := s.client()
	s.create(s.sub(1))
	a.link.Delay(5 * time.Millisecond)
	lock := mutex.New(a.Session, s.sub(0))
	var holder sync.Map // by token, the writes that its holder found
	var callers sync.WaitGroup
	for i := range 8 {
		callers.Go(func() {
			h, err := lock.Lock(s.ctx)
			if !assert.NoError(t, err) {
				return
			}
			// All that earlier holders will ever write is there by now.
			names, err := a.znode(s.sub(1)).Children(s.ctx)
			assert.NoError(t, err)
			holder.Store(h.Token(), names)
			go func() {
				time.Sleep(time.Duration(i) * time.Millisecond)
				assert.NoError(t, h.Unlock())
			}()
			err = a.commit(znode.Held(h), znode.Create(fmt.Sprint(s.sub(1), "/", h.Token()), nil))
			if err != nil {
				assert.ErrorIs(t, err, recipes.ErrNotHeld)
			}
		})
	}
	callers.Wait()
	written := must(s.ctx, t, a.znode(s.sub(1)).Children)
	require.NotEmpty(t, written)
	for token, seen := range holder.Range {
		for _, name := range written {
			if name < fmt.Sprint(token) {
				require.Contains(t, seen, name)
			}
		}
	}
}

func TestARegistrationIsAHoldOnANamedNode(t *testing.T) {
	s := begin(t)
	a, b := s.client(), s.client()
	name := s.path + "/web/10.0.0.1:80"
	register := func(c *client, options ...recipes.Option) lockFunc {
		return func(ctx context.Context) (*recipes.Hold, error) {
			return c.znode(name).Register(ctx, []byte("raw"), options...)
		}
	}
	a.link.LoseReply(zktest.Create)
	first := s.hold(register(a))
	require.Equal(t, name, first.Node())
	require.Equal(t, "raw", s.dataAt(name))
	refused(s.ctx, t, register(a, recipes.WithMaxWait(0)), recipes.ErrBusy)
	refused(s.ctx, t, register(b, recipes.WithMaxWait(0)), recipes.ErrBusy)
	refused(first.Context(), t, register(a), recipes.ErrBusy)

	pending := testkit.Go(s.ctx, register(a))
	pending.Waits(t)
	s.unlock(first)
	second := pending.Succeeds(t)

	pending = testkit.Go(s.ctx, register(b))
	pending.Waits(t)
	s.delete(name)
	third := pending.Succeeds(t)
	require.ErrorIs(t, second.Unlock(), recipes.ErrLost)
	require.NotNil(t, s.stat(name), "the loser has left its successor's node alone")

	require.NoError(t, b.link.Expire())
	s.awaitEnd(third.Context(), recipes.ErrLost)
	s.awaitNothingLeft()

	s.create(name)
	refused(s.ctx, t, register(a), recipes.ErrInvalidPath)
}

func TestANodeCanBeRegisteredAtTheTopOfANewChroot(t *testing.T) {
	s := begin(t)
	chrooted := testkit.Open(t, s.on.ConnectString()+s.path)
	h, err := znode.New(chrooted, "/top").Register(s.ctx, nil)
	require.NoError(t, err)
	require.Equal(t, []string{s.path + "/top"}, s.nodes())
	s.unlock(h)
	require.Empty(t, s.nodes())
}
