package integration

import (
	"context"
	"fmt"
	"io"
	"net"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// watchers returns the sessions that watch a node's data, as the servers list them.
func (s *scene) watchers(node string) (sessions []string) {
	s.t.Helper()
	for _, server := range s.on.Servers() {
		conn, err := net.Dial("tcp", server.Addr())
		require.NoError(s.t, err)
		_, err = io.WriteString(conn, "wchp")
		require.NoError(s.t, err)
		report, err := io.ReadAll(conn)
		require.NoError(s.t, err)
		require.NoError(s.t, conn.Close())
		_, below, _ := strings.Cut(string(report), node+"\n")
		own, _, _ := strings.Cut("\n"+below, "\n/")
		sessions = append(sessions, strings.Fields(own)...)
	}
	return sessions
}

// awaitWatchers waits until each of clients watches a node, and returns all who do.
func (s *scene) awaitWatchers(node string, clients ...*client) (all []string) {
	s.t.Helper()
	testkit.Until(s.t, node+" is watched", func() bool {
		all = s.watchers(node)
		return !slices.ContainsFunc(clients, func(c *client) bool { return !slices.Contains(all, fmt.Sprintf("%#x", uint64(c.id()))) })
	})
	return all
}

func (s *scene) stats(server *zktest.Server) zktest.Stats {
	s.t.Helper()
	stats, err := server.Stats()
	require.NoError(s.t, err)
	return stats
}

func TestEachNodeIsWatchedOnlyByItsOwnerAndThoseItBlocksDirectly(t *testing.T) {
	s := beginInOldPath(t)
	var c [6]*client
	for i := range c {
		c[i] = s.client()
	}
	s.hold(c[0].rw().Lock)
	for _, lock := range []lockFunc{c[1].rw().Lock, c[2].rw().RLock, c[3].rw().RLock, c[4].rw().Lock, c[5].rw().Lock} {
		s.enqueue(lock)
	}
	expected := [][]*client{{c[0], c[1]}, {c[1], c[2], c[3]}, {c[2]}, {c[3], c[4]}, {c[4], c[5]}, {c[5]}}
	for i, node := range slices.Backward(s.nodes()) {
		require.Len(t, s.awaitWatchers(node, expected[i]...), len(expected[i]), "node %d", i)
	}
}

// It runs by itself, since it counts the server's watches and the process's goroutines.
func TestAbandonedWaitsLeaveNoWatchesOrGoroutines(t *testing.T) {
	s := beginOn(t, ensemble)
	server := ensemble.Servers()[0]
	a, b := s.clientVia(ensemble.Link(server)), s.clientVia(ensemble.Link(server))
	watches, goroutines := s.stats(server).Watches, runtime.NumGoroutine()

	h := s.hold(a.mutex().Lock)
	for range 30 {
		ctx, cancel := s.cancellable()
		waiter := enqueue(ctx, s, b.mutex().Lock)
		cancel()
		waiter.Fails(t, context.Canceled)
		refused(s.ctx, t, b.mutex().TryLock, recipes.ErrBusy)
		s.awaitNodes(1)
	}
	require.LessOrEqual(t, s.stats(server).Watches, watches+3, "more than each session's watch on the holder, and one for its baton")
	s.unlock(h)
	testkit.Until(t, "the watches are gone", func() bool { return s.stats(server).Watches <= watches })
	testkit.Until(t, "the goroutines are gone", func() bool { return runtime.NumGoroutine() <= goroutines })
}

// It runs by itself, since it counts the server's watches.
func TestFinishedCallsLeaveNoWatchOnNodesThatStay(t *testing.T) {
	s := beginOn(t, ensemble)
	server := ensemble.Servers()[0]
	a, b := s.clientVia(ensemble.Link(server)), s.clientVia(ensemble.Link(ensemble.Servers()[1]))
	s.hold(b.mutex().Lock)
	require.NoError(t, b.barrier().Set(s.ctx))
	watches := s.stats(server).Watches

	ctx, cancel := s.cancellable()
	waits := []*testkit.Pending[any]{
		start(ctx, errorOf(a.mutex().Lock)), start(ctx, a.barrier().Wait),
		start(ctx, func(ctx context.Context) error { return a.job(forever).Do(ctx, succeed) }),
	}
	require.NoError(t, burst(100, func(i int) error {
		for j := range 100 {
			for _, err := range leader.New(a.Session, fmt.Sprint(s.path, "/empty/", i, "-", j)).Observe(s.ctx) {
				assert.ErrorIs(t, err, leader.ErrNoLeader)
				break
			}
		}
		for _, err := range inspect.Watch(s.ctx, a.Session, s.path) {
			return err
		}
		return nil
	}))
	require.Greater(t, s.stats(server).Watches, watches)
	cancel()
	for _, wait := range waits {
		wait.Fails(t, context.Canceled)
	}
	testkit.Until(t, "the watches are gone", func() bool { return s.stats(server).Watches <= watches })
}

// It runs by itself, since it counts the server's requests.
func TestShortHoldOnANewPathTakesOneRequestEachWay(t *testing.T) {
	s := beginOn(t, ensemble)
	s.create(s.path)
	server := ensemble.Servers()[0]
	a := s.clientVia(ensemble.Link(server), session.WithTimeout(quiet))
	const holds, strays = 50, 15 // pings, Stats itself, and watches on holds that a busy machine made long
	before := s.stats(server).Requests
	for i := range holds {
		s.unlock(s.hold(a.mutexAt(s.sub(i)).Lock))
	}
	require.LessOrEqual(t, s.stats(server).Requests-before, 2*holds+strays)
}
