package integration

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/zktest"
	"github.com/zkrecipes/zkrecipes/znode"
)

func (c *client) znode(path string) *znode.Node { return znode.New(c.Session, path) }

// dataAt returns a node's data as of now.
func (s *scene) dataAt(path string) string {
	s.t.Helper()
	require.NotNil(s.t, s.stat(path), path)
	data, _, err := s.witness.Get(path)
	require.NoError(s.t, err)
	return string(data)
}

func addOne(old []byte) ([]byte, error) {
	n, _ := strconv.Atoi(string(old))
	return []byte(strconv.Itoa(n + 1)), nil
}

// nextOf returns a function that reads a watch until it yields what is wanted.
func nextOf[T any](t *testing.T, watch iter.Seq2[T, error]) func(wanted func(T) bool) T {
	next, stop := iter.Pull2(watch)
	t.Cleanup(stop)
	return func(wanted func(T) bool) T {
		t.Helper()
		for {
			value, err, more := next()
			require.True(t, more, "the watch has ended")
			require.NoError(t, err)
			if wanted(value) {
				return value
			}
		}
	}
}

func TestANodeIsSetReadListedAndDeleted(t *testing.T) {
	s := begin(t)
	a := s.client()
	path := s.path + "/deep/er"
	node := a.znode(path + "/")
	require.Equal(t, znode.Value{Path: path, Version: znode.NoVersion}, must(s.ctx, t, node.Get))
	require.Empty(t, must(s.ctx, t, node.Children))
	require.NoError(t, node.Delete(s.ctx))

	for version, data := range []string{"a", "b", "c"} {
		require.NoError(t, node.Set(s.ctx, []byte(data)))
		require.Equal(t, znode.Value{Path: path, Data: []byte(data), Version: int32(version), Exists: true}, must(s.ctx, t, node.Get))
	}
	require.Equal(t, []string{"er"}, must(s.ctx, t, s.client().znode(s.path+"/deep").Children))
	require.ErrorIs(t, a.znode(s.path).Delete(s.ctx), znode.ErrNotEmpty)
	require.NoError(t, node.Delete(s.ctx))
	s.awaitReaper()
	require.NotNil(t, s.stat(s.path+"/deep"), "parents are persistent")
	require.NoError(t, node.Set(s.ctx, nil), "the version of the node that has gone is no obstacle")
	require.Empty(t, s.dataAt(path))
}

func TestBadInputToANodeIsRefusedAndNothingIsWritten(t *testing.T) {
	s := begin(t)
	a := s.client()
	refused(s.ctx, t, a.znode("no/slash").Get, recipes.ErrInvalidPath)
	for _, err := range a.znode("").Watch(s.ctx) {
		require.ErrorIs(t, err, recipes.ErrInvalidPath)
	}
	node := a.znode(s.path)
	require.ErrorIs(t, node.Set(s.ctx, make([]byte, 1<<20)), recipes.ErrLimit)
	require.ErrorIs(t, node.Set(s.ctx, []byte("zkrecipes:container")), recipes.ErrInvalidArgument)
	require.ErrorIs(t, node.Update(s.ctx, nil), recipes.ErrInvalidArgument)
	require.ErrorIs(t, node.Update(s.ctx, func([]byte) ([]byte, error) { return nil, assert.AnError }), assert.AnError)
	require.Panics(t, func() { _ = node.Update(s.ctx, func([]byte) ([]byte, error) { panic("mine") }) })
	require.Nil(t, s.stat(s.path))

	large := bytes.Repeat([]byte("x"), 900<<10)
	require.NoError(t, node.Set(s.ctx, large))
	require.Equal(t, large, must(s.ctx, t, node.Get).Data)
}

func TestDataNeverGoesIntoALocksContainer(t *testing.T) {
	s := begin(t)
	a := s.client()
	node := a.znode(s.path)
	for range 2 { // so that the session remembers a version
		require.NoError(t, node.Update(s.ctx, addOne))
	}
	s.delete(s.path)
	h := s.hold(a.mutex().Lock)
	require.ErrorIs(t, node.Set(s.ctx, []byte("x")), recipes.ErrInvalidPath)
	require.ErrorIs(t, node.Update(s.ctx, addOne), recipes.ErrInvalidPath)
	require.ErrorIs(t, znode.Commit(s.ctx, a.Session, znode.Set(s.path, nil)), recipes.ErrInvalidPath)
	require.Equal(t, znode.Value{Path: s.path, Exists: true}, must(s.ctx, t, node.Get))
	s.unlock(h)
}

func TestConcurrentUpdatesAllCountAndShareWrites(t *testing.T) {
	s := begin(t)
	var callers sync.WaitGroup
	for range 3 {
		node := s.client().znode(s.path)
		for range 16 {
			callers.Go(func() {
				for range 10 {
					assert.NoError(t, node.Update(s.ctx, addOne))
				}
			})
		}
	}
	callers.Wait()
	require.Equal(t, "480", s.dataAt(s.path))
	require.Less(t, s.stat(s.path).Version, int32(240))
}

func TestASlowUpdateHoldsUpNoOther(t *testing.T) {
	s := begin(t)
	node := s.client().znode(s.path)
	entered, proceed := make(chan struct{}, 8), make(chan struct{})
	slow := start(s.ctx, func(ctx context.Context) error {
		return node.Update(ctx, func(old []byte) ([]byte, error) {
			entered <- struct{}{}
			<-proceed
			return addOne(old)
		})
	})
	testkit.Receive(t, entered)
	require.NoError(t, node.Update(s.ctx, addOne))
	close(proceed)
	slow.Succeeds(t)
	require.Equal(t, "2", s.dataAt(s.path))
}

func TestALostReplyNeverAppliesAWriteTwice(t *testing.T) {
	s := begin(t)
	a := s.client()
	node := a.znode(s.path)
	require.NoError(t, node.Set(s.ctx, []byte("1")))

	a.link.LoseReply(zktest.SetData)
	require.ErrorIs(t, node.Update(s.ctx, addOne), znode.ErrOutcomeUnknown)
	require.Equal(t, "2", s.dataAt(s.path))

	lost := a.link.LoseReply(zktest.SetData)
	require.NoError(t, node.Set(s.ctx, []byte("7")), "the data shows what became of it")
	testkit.Receive(t, lost)
	require.EqualValues(t, 2, s.stat(s.path).Version)

	lost = a.link.LoseReply(zktest.Delete)
	require.NoError(t, node.Delete(s.ctx))
	testkit.Receive(t, lost)
	require.Nil(t, s.stat(s.path))
}

func TestUpdatesAcrossCutsCountOnceOrSayThatTheyDoNotKnow(t *testing.T) {
	s := begin(t)
	a := s.client()
	var sure, unsure atomic.Int32
	var callers sync.WaitGroup
	cutting, stop := s.cancellable()
	for range 8 {
		callers.Go(func() {
			for cutting.Err() == nil {
				switch err := a.znode(s.path).Update(cutting, addOne); {
				case err == nil:
					sure.Add(1)
				case errors.Is(err, znode.ErrOutcomeUnknown):
					unsure.Add(1)
				default:
					assert.ErrorIs(t, err, context.Canceled)
				}
			}
		})
	}
	for range 6 {
		before := sure.Load()
		testkit.Until(t, "updates go on", func() bool { return sure.Load() > before+8 })
		a.link.Reset()
	}
	stop()
	callers.Wait()
	count, err := strconv.Atoi(s.dataAt(s.path))
	require.NoError(t, err)
	require.GreaterOrEqual(t, count, int(sure.Load()))
	require.LessOrEqual(t, count, int(sure.Load()+unsure.Load()))
}

func TestACallEndsWithItsContextOnADeadLink(t *testing.T) {
	s := begin(t)
	a := s.client()
	node := a.znode(s.path)
	for range 2 {
		require.NoError(t, node.Set(s.ctx, nil))
	}
	a.link.Drop()
	defer a.link.Heal()
	briefly := func() context.Context {
		ctx, cancel := context.WithTimeout(s.ctx, 200*time.Millisecond)
		t.Cleanup(cancel)
		return ctx
	}
	err := node.Set(briefly(), []byte("sent"))
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.ErrorIs(t, err, znode.ErrOutcomeUnknown)
	err = node.Update(briefly(), addOne)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.NotErrorIs(t, err, znode.ErrOutcomeUnknown, "it never got past its read")
	refused(briefly(), t, node.Get, context.DeadlineExceeded)
}

func TestWatchesEndOnTheLatestAcrossAnExpiry(t *testing.T) {
	s := begin(t)
	a, b := s.client(), s.client()
	value := nextOf(t, a.znode(s.sub(0)).Watch(s.ctx))
	children := nextOf(t, a.znode(s.path).WatchChildren(s.ctx))
	await := func(own, all string) {
		t.Helper()
		value(func(v znode.Value) bool { return string(v.Data) == own && v.Exists == (own != "") })
		children(func(values []znode.Value) bool {
			var seen string
			for _, v := range values {
				seen += fmt.Sprintf("%s=%s ", v.Path[len(s.path):], v.Data)
			}
			return seen == all
		})
	}
	await("", "")
	require.NoError(t, b.znode(s.sub(0)).Set(s.ctx, []byte("a")))
	await("a", "/0=a ")
	require.NoError(t, b.znode(s.sub(0)).Set(s.ctx, []byte("b")))
	await("b", "/0=b ")
	require.NoError(t, a.link.Expire())
	require.NoError(t, znode.Commit(s.ctx, b.Session, znode.Delete(s.sub(0)), znode.Create(s.sub(1), []byte("c"))))
	await("", "/1=c ")
}
