package zkconn

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/internal/wire"
)

// watched is a watch of the client's, and the change that should fire it.
type watched struct {
	path  string
	event wire.EventType
	fired <-chan struct{}
}

// watchEveryKind sets two watches of each kind, with paths so long that restoring takes several requests.
func watchEveryKind(t *testing.T, f *fake, c *Conn) (all []watched) {
	for i, event := range slices.Repeat([]wire.EventType{wire.NodeDeleted, wire.DataChanged, wire.ChildrenChanged, wire.NodeCreated}, 2) {
		w := watched{path: fmt.Sprint("/", i, strings.Repeat("x", 1000)), event: event}
		if event != wire.NodeCreated {
			f.do(func() { f.nodes[w.path] = &fakeNode{1, 1} })
		}
		var err error
		switch event {
		case wire.NodeDeleted:
			gone := make(chan struct{})
			w.fired, err = gone, c.WatchOwn(w.path, func(deleted bool) {
				if deleted {
					close(gone)
				}
			})
		case wire.DataChanged:
			w.fired, err = c.WatchNode(t.Context(), w.path)
		default:
			_, w.fired, err = c.WatchPath(t.Context(), w.path)
		}
		require.NoError(t, err)
		all = append(all, w)
	}
	return all
}

// missNothing changes half of the watched nodes during an outage, with other calls pending, and
// the rest after the reconnect that upset disturbs. It returns the frames of the last connection's start.
func missNothing(t *testing.T, upset func(*fake)) (frames int) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake()
		c := f.open(t)
		all := watchEveryKind(t, f, c)
		during, after := all[:len(all)/2], all[len(all)/2:]
		f.disconnect()
		for _, w := range during {
			f.change(w.event, w.path)
			go c.Stat(t.Context(), w.path) //nolint:errcheck // its reply has a later zxid, which is all that matters
		}
		f.do(func() { upset(f) })
		f.reconnect()

		f.do(func() {
			frames = f.last().frames
			var ops []wire.Op
			for _, request := range f.last().requests {
				ops = append(ops, request.Op)
			}
			require.Equal(t, wire.OpAuth, ops[0])
			require.Equal(t, []wire.Op{wire.OpAuth, wire.OpSetWatches, wire.OpMultiRead}, slices.Compact(ops)[:3])
			f.cut = nil
		})
		for _, w := range during {
			require.True(t, isClosed(w.fired), "event %d was lost", w.event)
		}
		for _, w := range after {
			require.False(t, isClosed(w.fired))
			f.change(w.event, w.path)
			time.Sleep(time.Second)
			require.True(t, isClosed(w.fired), "the watch for event %d was not restored", w.event)
		}
	})
	return frames
}

func TestNoWatchMissesAChangeWhereverTwoReconnectsAreCut(t *testing.T) {
	frames := missNothing(t, func(*fake) {})
	require.Greater(t, frames, 20)
	for first := range frames {
		for second := range frames {
			missNothing(t, func(f *fake) {
				f.cut = func(conn, frame int) bool { return conn == 1 && frame == first || conn == 2 && frame == second }
			})
			if t.Failed() {
				t.Fatalf("cut at frames %d and %d", first, second)
			}
		}
	}
}

func TestWatchesAreRestoredAfterAnyPartOfThemWasRefused(t *testing.T) {
	for refused := range 3 {
		asked := 0
		missNothing(t, func(f *fake) {
			f.answer = func(request wire.Request, reply *wire.Reply) {
				if request.Op != wire.OpSetWatches {
					return
				}
				if asked == refused {
					reply.Code = wire.Throttled
				}
				asked++
			}
		})
		require.Greater(t, asked, refused+1)
	}
}

func TestWatchGoesWithItsLastUser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake("/a")
		c := f.open(t)
		onServer := func() (n int) {
			time.Sleep(time.Second)
			f.do(func() { n = len(f.last().watches) })
			return n
		}
		first, endFirst := context.WithCancel(t.Context())
		second, endSecond := context.WithCancel(t.Context())
		for _, ctx := range []context.Context{first, second} {
			for _, path := range []string{"/a", "/missing"} {
				_, _, err := c.WatchPath(ctx, path)
				require.NoError(t, err)
			}
		}
		require.ErrorIs(t, c.WatchOwn("/gone", nil), ErrNoNode)
		endFirst()
		require.Equal(t, 2, onServer())
		endSecond()
		require.Zero(t, onServer())

		f.disconnect()
		f.reconnect()
		require.Zero(t, f.count(wire.OpSetWatches))
	})
}

func TestWatchSetAgainAtAnyMomentOfItsRemovalStands(t *testing.T) {
	for _, wait := range []time.Duration{0, unusedFor - 1, unusedFor, unusedFor + 1} {
		synctest.Test(t, func(t *testing.T) {
			f := newFake("/a")
			c := f.open(t)
			brief, end := context.WithCancel(t.Context())
			_, err := c.WatchNode(brief, "/a")
			require.NoError(t, err)
			end()
			time.Sleep(wait)
			changed, err := c.WatchNode(t.Context(), "/a")
			require.NoError(t, err)
			time.Sleep(time.Second)
			f.change(wire.DataChanged, "/a")
			synctest.Wait()
			require.True(t, isClosed(changed))
		})
	}
}

func TestRemovalNeverOvertakesTheRecordOfASecondRequestForTheSameWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake("/a")
		c := f.open(t)
		require.NoError(t, c.Sync(t.Context()))
		f.do(func() { f.delay = 2 * unusedFor })
		brief, end := context.WithCancel(t.Context())
		go func() {
			defer end()
			_, _ = c.watch(brief, wire.OpExists, "/a") // answered first, and unused at once
		}()
		synctest.Wait()
		changed, err := c.WatchNode(t.Context(), "/a")
		require.NoError(t, err)
		time.Sleep(2 * time.Second)
		f.change(wire.DataChanged, "/a")
		time.Sleep(2 * time.Second)
		require.True(t, isClosed(changed))
	})
}
