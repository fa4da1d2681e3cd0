package integration

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/internal/clock"
	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

const hostName = "zk.invalid:2181"

// withNetwork stands in for DNS, and leads each address to the one that routes names.
func withNetwork(lookUp func(context.Context, string) ([]string, error), routes map[string]string) session.Option {
	return func(c *queue.Config) error {
		c.Servers = zkconn.NewDirectory([]string{hostName}, lookUp)
		c.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, routes[address])
		}
		return nil
	}
}

// withSleep stands in for the system's account of how long it was suspended.
func withSleep(slept func() time.Duration) session.Option {
	return func(c *queue.Config) error {
		c.Clock = clock.Sleepy(slept)
		return nil
	}
}

func linkToOne(t *testing.T, e *zktest.Ensemble) *zktest.Link {
	link := e.Link(e.Servers()[0])
	t.Cleanup(link.Close)
	return link
}

// The server is real. The client's machine is not: its DNS and its sleep are the test's.
func TestOnAMachineWithFaults(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(*testing.T, *zktest.Ensemble){
		"a name with a silent address always opens": openPastASilentAddress,
		"lookups that fail cost no hold":            func(t *testing.T, e *zktest.Ensemble) { resetWithoutDNS(t, e, false) },
		"lookups that hang cost no hold":            func(t *testing.T, e *zktest.Ensemble) { resetWithoutDNS(t, e, true) },
		"a name that has moved is followed":         followAName,
		"a sleep past the lease loses the hold":     sleepPastTheLease,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, ensemble)
		})
	}
}

func openPastASilentAddress(t *testing.T, e *zktest.Ensemble) {
	silent := linkToOne(t, e)
	silent.Drop()
	network := withNetwork(func(context.Context, string) ([]string, error) { return []string{"a", "b", "c"}, nil },
		map[string]string{"a:2181": silent.ConnectString(), "b:2181": e.Servers()[0].Addr(), "c:2181": e.Servers()[1].Addr()})
	var opens errgroup.Group
	for range 30 {
		opens.Go(func() error {
			s, err := session.Open(t.Context(), hostName, network)
			if err != nil {
				return err
			}
			return s.Close()
		})
	}
	require.NoError(t, opens.Wait())
}

func resetWithoutDNS(t *testing.T, e *zktest.Ensemble, hangs bool) {
	link := linkToOne(t, e)
	var broken atomic.Bool
	s := testkit.Open(t, hostName, session.WithTimeout(6*time.Second), withNetwork(func(ctx context.Context, _ string) ([]string, error) {
		if !broken.Load() {
			return []string{"a"}, nil
		} else if hangs {
			<-ctx.Done()
		}
		return nil, &net.DNSError{IsNotFound: !hangs}
	}, map[string]string{"a:2181": link.ConnectString()}))
	m := mutex.New(s, testkit.Path(t))
	h, err := m.Lock(t.Context())
	require.NoError(t, err)

	broken.Store(true)
	link.Reset()
	time.Sleep(s.Timeout())
	require.NoError(t, h.Unlock())

	require.NoError(t, link.Expire())
	require.NoError(t, m.Do(testkit.Context(t), func(context.Context, *recipes.Hold) error { return nil }), "the next session has the addresses too")
}

func followAName(t *testing.T, e *zktest.Ensemble) {
	before, after := linkToOne(t, e), linkToOne(t, e)
	var address atomic.Value
	address.Store("a")
	testkit.Open(t, hostName, withNetwork(func(context.Context, string) ([]string, error) { return []string{address.Load().(string)}, nil },
		map[string]string{"a:2181": before.ConnectString(), "b:2181": after.ConnectString()}))
	address.Store("b")
	before.Refuse()
	testkit.Until(t, "it is on the new address", func() bool { return after.Server() != nil })
}

func sleepPastTheLease(t *testing.T, e *zktest.Ensemble) {
	for _, asks := range []bool{true, false} {
		link := linkToOne(t, e)
		var slept atomic.Int64
		s := testkit.Open(t, link.ConnectString(), withSleep(func() time.Duration { return time.Duration(slept.Load()) }))
		m := mutex.New(s, testkit.Path(t))
		h, err := m.Lock(t.Context())
		require.NoError(t, err)
		slept.Add(int64(time.Second))
		require.NoError(t, h.Err())

		slept.Add(int64(time.Hour))
		if !asks {
			testkit.Receive(t, h.Context().Done())
		}
		require.ErrorIs(t, h.Err(), recipes.ErrLost)
		require.True(t, h.ValidUntil().Before(time.Now()))
		require.ErrorIs(t, h.Unlock(), recipes.ErrLost)

		h, err = m.Lock(testkit.Context(t))
		require.NoError(t, err)
		require.WithinRange(t, h.ValidUntil(), time.Now(), time.Now().Add(s.Timeout()))
		require.NoError(t, h.Unlock())
	}
}
