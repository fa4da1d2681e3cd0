package integration

import (
	"context"
	"crypto/sha256"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/internal/wire"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

func TestReleaseDuringAnOutageIsHeardWhereverTheReconnectIsCut(t *testing.T) {
	s := begin(t)
	for cutAt := range 8 {
		s.path = testkit.Path(t)
		replies := 0
		b := s.meddledClient(&meddler{reply: func(conn int, _ wire.Request, _ *wire.Reply) bool {
			if conn == 0 {
				return false
			}
			replies++
			return replies == cutAt+1
		}})
		h := s.hold(leases(s.client().semaphore(1), 1))
		waiter := testkit.Go(s.ctx, leases(b.semaphore(1), 1))
		s.awaitWatchers(s.awaitNodes(3)[2], b) // its own lease, long after the watch on the others
		b.disconnect()
		s.unlock(h)
		pending := testkit.Go(s.ctx, b.mutexAt(testkit.Path(t)).Lock)
		pending.Waits(t)
		b.link.Heal()
		s.unlock(waiter.Succeeds(t), pending.Succeeds(t))
	}
}

func TestWatchesThatTheServerThrottledAreRestored(t *testing.T) {
	s := begin(t)
	refusals := 0
	a := s.meddledClient(&meddler{
		request: func(_ int, r *wire.Request) {
			if r.Op == wire.OpSetWatches && refusals < 2 {
				*r = wire.Sync()
			}
		},
		reply: func(_ int, to wire.Request, r *wire.Reply) bool {
			if to.Op == wire.OpSetWatches && refusals < 2 {
				refusals++
				r.Code, r.Body = wire.Throttled, nil
			}
			return false
		},
	})
	own, blocker := s.hold(a.mutexAt(s.sub(0)).Lock), s.hold(s.client().mutexAt(s.sub(1)).Lock)
	waiter := s.enqueue(a.mutexAt(s.sub(1)).Lock)
	s.awaitWatchers(own.Node(), a)
	s.awaitWatchers(blocker.Node(), a)
	a.reset()
	require.NoError(t, own.Err())

	s.unlock(blocker)
	s.unlock(waiter.Succeeds(t))
	s.delete(own.Node())
	s.awaitEnd(own.Context(), recipes.ErrLost)
}

func TestReconnectThatGetsAnotherSessionEndsTheHoldsOfTheOld(t *testing.T) {
	s := begin(t)
	a := s.meddledClient(&meddler{hello: func(_ int, asked *wire.Session) { asked.ID = 0 }}) // as ClickHouse Keeper takes it
	h, id := s.hold(a.mutex().Lock), a.id()
	a.reset()
	require.ErrorIs(t, h.Err(), recipes.ErrLost)
	require.ErrorContains(t, h.Err(), "new session")
	require.NotEqual(t, id, a.id())
	s.unlock(s.hold(a.mutexAt(testkit.Path(t)).Lock))
}

func TestServerThatLacksMultiReadIsNamedAsTooOld(t *testing.T) {
	s := begin(t)
	m := &meddler{request: func(_ int, r *wire.Request) {
		if r.Op == wire.OpMultiRead {
			r.Op = 9999 // which this server knows no more than 3.5 knows that one
		}
	}}
	err := refusal(s.ctx, t, opening(m.listen(s, ensemble.Servers()[0].Addr()), session.WithTimeout(quiet)), errors.ErrUnsupported)
	require.ErrorContains(t, err, "3.6")
}

func TestLocalSessionsAreNamedOnEveryServer(t *testing.T) {
	t.Parallel()
	e := zktest.Start(t, zktest.WithServers(3), zktest.WithConfig("localSessionsEnabled", "true"))
	s := beginOn(t, e)
	s.create(s.sub(0))
	for _, server := range e.Servers() {
		a := s.clientVia(e.Link(server))
		for _, path := range []string{s.sub(0), s.sub(0), s.sub(1)} { // in a Multi with its path, and by itself
			require.ErrorContains(t, refusal(s.ctx, t, a.mutexAt(path).Lock, errors.ErrUnsupported), "localSessionsEnabled")
		}
		require.Empty(t, a.meter.read().reconnects)
	}
}

func TestOnAServerWithASmallBufferAndAnotherDigest(t *testing.T) {
	t.Parallel()
	const buffer = 65536
	e := zktest.Start(t, zktest.WithProperty("jute.maxbuffer", "65536"), zktest.WithProperty("zookeeper.DigestAuthenticationProvider.digestAlg", "SHA-256"))
	large := recipes.WithData([]byte(strings.Repeat("x", 100_000)))
	t.Run("data that it hangs up on fails after a few tries, and costs no hold", func(t *testing.T) {
		s := beginOn(t, e)
		a := s.client()
		h := s.hold(a.mutexAt(s.sub(0)).Lock)
		require.ErrorContains(t, refusal(s.ctx, t, a.mutex(large).Lock, recipes.ErrLimit), "jute.maxbuffer")
		term := must(s.ctx, t, a.election().Campaign)
		require.ErrorIs(t, term.Proclaim(s.ctx, make([]byte, 100_000)), recipes.ErrLimit)
		require.LessOrEqual(t, len(a.meter.read().reconnects), 6)
		require.NoError(t, term.Resign())
		s.unlock(h)
	})
	t.Run("writes that fit alone get through though their batch does not", func(t *testing.T) {
		s := beginOn(t, e)
		a, data := s.slowClient(), recipes.WithData([]byte(strings.Repeat("x", 20_000)))
		s.unlockAll(s.holdAll(crowd, func(i int) lockFunc { return mutex.New(a.Session, s.sub(i), data).Lock }))
	})
	t.Run("once it is declared nothing is sent that does not fit", func(t *testing.T) {
		s := beginOn(t, e)
		a, data := s.slowClient(session.WithServerBuffer(buffer)), recipes.WithData([]byte(strings.Repeat("x", 20_000)))
		require.ErrorContains(t, refusal(s.ctx, t, a.mutex(large).Lock, recipes.ErrLimit), "jute.maxbuffer")
		holds := s.holdAll(crowd, func(i int) lockFunc { return mutex.New(a.Session, s.sub(i)+strings.Repeat("x", 2400), data).Lock })
		found := must(s.ctx, t, func(ctx context.Context) (inspect.Listing, error) { return inspect.List(ctx, a.Session, s.path, nil) })
		require.Len(t, found.Locks, crowd)
		s.unlockAll(holds)
		a.requireUndisturbed()
	})
	t.Run("an ACL can name a user by its digest", func(t *testing.T) {
		s := beginOn(t, e)
		s.create(s.path)
		acl := session.WithACL(session.DigestACLWith(sha256.New(), session.PermAll, "anna", password))
		h := s.hold(s.client(withAnna, acl).mutexAt(s.sub(0)).Lock)
		refused(s.ctx, t, s.client(withAnna).mutexAt(s.sub(0)).TryLock, recipes.ErrBusy)
		refused(s.ctx, t, s.client().mutexAt(s.sub(0)).TryLock, recipes.ErrPermission)
		s.unlock(h)
	})
}
