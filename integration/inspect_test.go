package integration

import (
	"fmt"
	"iter"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/session"
)

// tree is a path of a test's own, and a plain client to build under it.
type tree struct {
	*testing.T
	*testkit.Witness
	s    *session.Session
	root string
}

func newTree(t *testing.T) tree {
	t.Parallel()
	servers := ensemble.ConnectString()
	tr := tree{t, testkit.NewWitness(t, servers), testkit.Open(t, servers), "/" + uuid.NewString()}
	tr.add("", "", zk.FlagPersistent)
	return tr
}

func (t tree) add(path, data string, flags int32) {
	_, err := t.Create(t.root+path, []byte(data), flags, zk.WorldACL(zk.PermAll))
	require.NoError(t, err)
}

func (t tree) read() inspect.Status {
	status, err := inspect.Read(t.Context(), t.s, t.root)
	require.NoError(t, err)
	return status
}

func TestListTellsLocksFromLookalikes(t *testing.T) {
	tr := newTree(t)
	var want []string
	for _, name := range []string{"0000000001", "leases", "locks", "once", "uuids/" + uuid.NewString()} {
		want = append(want, tr.root+"/"+name)
		_, err := mutex.New(tr.s, tr.root+"/"+name).Lock(t.Context())
		require.NoError(t, err)
	}
	tr.add("/idle", "", zk.FlagPersistent)
	_, err := tr.Create(tr.root+"/private", nil, zk.FlagPersistent, zk.DigestACL(zk.PermAll, "some", "one"))
	require.NoError(t, err)

	var steps atomic.Int64
	found, err := inspect.List(t.Context(), tr.s, tr.root, func() { steps.Add(1) })
	require.NoError(t, err)
	var got []string
	for _, l := range found.Locks {
		require.Equal(t, inspect.Lock, l.Kind)
		got = append(got, l.Path)
	}
	require.Equal(t, want, got)
	require.Equal(t, []string{tr.root + "/private"}, found.Denied)
	require.EqualValues(t, 9, steps.Load())
	require.ErrorIs(t, inspect.Release(t.Context(), tr.s, tr.root, "0000000001"), inspect.ErrNotQueued)
	_, err = inspect.Read(t.Context(), tr.s, tr.root+"/private")
	require.ErrorIs(t, err, recipes.ErrPermission)
}

const longestID = 1024

func TestAQueueThatDrainsWhileItIsRead(t *testing.T) {
	tr := newTree(t)
	const n = 300
	for range n {
		tr.add("/lock-", strings.Repeat("x", 2*longestID), zk.FlagEphemeralSequential)
	}
	go func() {
		for i := range n {
			_ = tr.Delete(fmt.Sprintf("%s/lock-%010d", tr.root, i), -1) // a failure shows as a queue that stays
		}
	}()
	testkit.Until(t, "the queue is empty", func() bool {
		status := tr.read()
		require.Len(t, status.Holders(), min(1, len(status.Queue)))
		for _, e := range status.Queue {
			require.Len(t, e.ID, longestID)
		}
		return len(status.Queue) == 0
	})
}

func TestOnlyTheFirstHoldsPastTheEndOfTheCounter(t *testing.T) {
	tr := newTree(t)
	arrivals := []string{"z-lock-2147483647", "y-lock--2147483648", "x-lock--2147483647", "w-lock-2147483647"}
	for _, name := range arrivals {
		tr.add("/"+name, "", zk.FlagEphemeral)
	}
	status := tr.read()
	require.Len(t, status.Queue, len(arrivals))
	require.Equal(t, status.Queue[:1], status.Holders())
	for i, e := range status.Queue {
		require.Equal(t, arrivals[i], e.Node)
	}
}

func TestACycleMustBeThereOnTwoLooks(t *testing.T) {
	tr := newTree(t)
	other := tree{t, testkit.NewWitness(t, ensemble.ConnectString()), tr.s, tr.root}
	for path, queue := range map[string][]tree{"/a": {tr, other}, "/b": {other, tr}} {
		tr.add(path, "", zk.FlagPersistent)
		for _, client := range queue {
			client.add(path+"/lock-", "", zk.FlagEphemeralSequential)
		}
	}
	found, err := inspect.FindDeadlocks(t.Context(), tr.s, tr.root, nil)
	require.NoError(t, err)
	require.Len(t, found.Cycles, 1)

	var visited atomic.Int64
	found, err = inspect.FindDeadlocks(t.Context(), tr.s, tr.root, func() {
		if visited.Add(1) == 3 { // the first look has seen it all
			assert.NoError(t, tr.Delete(tr.root+"/a/lock-0000000001", -1))
		}
	})
	require.NoError(t, err)
	require.Empty(t, found.Cycles)
}

func TestALeftoverReadyDoesNotOpenADoubleBarrier(t *testing.T) {
	tr := newTree(t)
	tr.add("/ready", "", zk.FlagPersistent)
	tr.add("/aaaaaaaa-0000-4000-8000-000000000001", "", zk.FlagEphemeral) // it ends as a lock node does
	status := tr.read()
	require.Equal(t, inspect.DoubleBarrier, status.Kind)
	require.Empty(t, status.Holders())
}

func TestWatchSeesARevocationAndARelease(t *testing.T) {
	tr := newTree(t)
	path := tr.root + "/lock"
	pull, stop := iter.Pull2(inspect.Watch(testkit.Context(t), tr.s, path))
	defer stop()
	next := func() []inspect.Entry {
		status, err, ok := pull()
		require.NoError(t, err)
		require.True(t, ok)
		return status.Queue
	}
	require.Empty(t, next())
	hold, err := mutex.New(tr.s, path).Lock(t.Context())
	require.NoError(t, err)
	node := next()[0].Node

	require.NoError(t, inspect.Revoke(t.Context(), tr.s, path, node))
	testkit.Receive(t, hold.Revoked())
	require.True(t, next()[0].Revoked)
	require.NoError(t, inspect.Release(t.Context(), tr.s, path, node))
	testkit.Receive(t, hold.Context().Done())
	require.Empty(t, next())
}

// Only the creator may read these locks, so a read that beat the credentials would show.
func TestListIsWholeAcrossReconnects(t *testing.T) {
	const locks = 200
	t.Parallel()
	link := ensemble.Link()
	t.Cleanup(link.Close)
	s := testkit.Open(t, link.ConnectString()+"/"+uuid.NewString(), session.WithID("owner"),
		session.WithDigestAuth("user", "password"), session.WithACL(session.CreatorACL(session.PermAll)))
	for i := range locks {
		_, err := mutex.New(s, fmt.Sprint("/locks/", i)).Lock(t.Context())
		require.NoError(t, err)
	}
	link.Delay(5 * time.Millisecond)
	var visited atomic.Int64
	found, err := inspect.List(testkit.Context(t), s, "/locks", func() {
		if visited.Add(1)%50 == 1 {
			link.Reset()
		}
	})
	require.NoError(t, err)
	require.Empty(t, found.Denied)
	require.Len(t, found.Locks, locks)
	for _, lock := range found.Locks {
		require.Equal(t, "owner", lock.Queue[0].ID)
		require.WithinDuration(t, time.Now(), lock.Queue[0].Since, time.Hour)
	}
}
