package zkconn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/internal/wire"
)

func TestNextServerMustHaveSeenWhatOnlyOurOwnRequestsSaw(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake()
		f.zxid = 42
		require.NoError(t, f.open(t).Confirm(t.Context()))
		f.disconnect()
		f.reconnect()
		f.do(func() { require.EqualValues(t, 42, f.last().seen) })
	})
}

func TestWriteThatTheSocketDidNotMatchIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newFake().open(t)
		result, err := c.Write([]Op{{Type: CreateSequential, Path: "/a"}})
		require.NoError(t, err)
		require.Positive(t, result.Zxid)

		_, err = c.send(nil, func() error { // as a client would that wrote with an op unknown to the socket
			_, err := c.client.Sync("/")
			return err
		})
		require.ErrorIs(t, err, ErrUnmatched)
	})
}

func TestCloseLeavesTheClientNothingToWaitFor(t *testing.T) {
	for range 100 {
		synctest.Test(t, func(t *testing.T) {
			c := newFake().open(t)
			require.NoError(t, c.Sync(t.Context()))
			c.Close(context.Canceled, time.Second)
			synctest.Wait()
			require.True(t, isClosed(c.closed))
		})
	}
}

func TestReplyToNoRequestEndsTheLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake()
		c := f.open(t)
		link, err := c.Connected(t.Context())
		require.NoError(t, err)
		f.do(func() { f.last().send(wire.Reply{Xid: 99, Zxid: 1000}.Frame()) })
		<-link.Closed()
		require.ErrorContains(t, link.Err(), "request 99")
		require.NoError(t, c.Sync(t.Context()))
		require.EqualValues(t, 1, c.seen.Load())
	})
}

func TestNoRetryComesWithoutAPause(t *testing.T) {
	for name, upset := range map[string]func(*fake){
		"throttled": func(f *fake) {
			f.answer = func(request wire.Request, reply *wire.Reply) {
				if request.Op == wire.OpExists {
					reply.Code = wire.Throttled
				}
			}
		},
		"hung up on": func(f *fake) {
			f.answer = func(request wire.Request, _ *wire.Reply) {
				if request.Op == wire.OpExists {
					f.last().hangUp()
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFake()
				upset(f)
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				_, _, err := f.open(t).Stat(ctx, "/")
				require.ErrorIs(t, err, context.DeadlineExceeded)
				require.InDelta(t, 12, f.count(wire.OpExists), 10)
			})
		})
	}
}

func TestCallersShareReadsAndCancelledOnesAreNeverSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake("/a")
		c := f.open(t)
		require.NoError(t, c.Sync(t.Context()))
		f.disconnect()
		brief, giveUp := context.WithCancel(t.Context())
		var calls sync.WaitGroup
		for i := range 1000 {
			calls.Go(func() {
				_, _, err := c.Get(brief, fmt.Sprint("/", i))
				assert.ErrorIs(t, err, context.Canceled)
			})
		}
		calls.Go(func() { _, _ = c.Children(brief, "/a") }) // the first, whom the others follow
		synctest.Wait()
		for range 1000 {
			calls.Go(func() {
				_, err := c.Children(t.Context(), "/a")
				assert.NoError(t, err)
			})
		}
		synctest.Wait()
		giveUp()
		f.reconnect()
		calls.Wait()
		require.Zero(t, f.count(wire.OpGetData))
		require.Equal(t, 1, f.count(wire.OpGetChildren2))
		require.Empty(t, c.reads.routes)
	})
}

func TestLargeAnswersInFlightStayWithinTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 200 << 10
		c := newFake().open(t)
		var flying, most atomic.Int32
		ask := func(i int) {
			_, err := c.read(t.Context(), question{op: wire.OpGetData, full: fmt.Sprint(i)}, func(*Link) (answer, error) {
				most.Store(max(most.Load(), flying.Add(1)))
				defer flying.Add(-1)
				time.Sleep(time.Millisecond)
				return answer{data: make([]byte, size)}, nil
			})
			assert.NoError(t, err)
		}
		ask(0)
		var calls sync.WaitGroup
		for i := range 100 {
			calls.Go(func() { ask(i) })
		}
		calls.Wait()
		require.LessOrEqual(t, int(most.Load())*size, readBudget)
	})
}

func TestNameThatHasGoneIsDroppedOnlyWhileOthersResolve(t *testing.T) {
	var failures sync.Map
	d := NewDirectory([]string{"a:1", "b:1"}, func(_ context.Context, host string) ([]string, error) {
		if err, fails := failures.Load(host); fails {
			return nil, err.(error)
		}
		return []string{host + "1", host + "2"}, nil
	})
	known := func() int {
		servers, err := d.resolve(t.Context(), time.Hour)
		require.NoError(t, err)
		return len(servers)
	}
	require.Equal(t, 4, known())
	failures.Store("a", errors.New("no answer"))
	require.Equal(t, 4, known())
	failures.Store("a", &net.DNSError{IsNotFound: true})
	require.Equal(t, 2, known())
	failures.Store("b", &net.DNSError{IsNotFound: true})
	require.Equal(t, 4, known())
}
