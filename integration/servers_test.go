package integration

import (
	"context"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// Its parts take turns, since each upsets the whole ensemble.
func TestOnAnEnsembleWhoseServersFail(t *testing.T) {
	t.Parallel()
	// 10 s, so that a cut-off server goes on answering for longer than a short session lasts.
	e := zktest.Start(t, zktest.WithServers(3), zktest.WithConfig("syncLimit", "50"))
	t.Run("holder on an isolated follower is told first", func(t *testing.T) { isolateHolder(t, e, 1) })
	t.Run("holder on an isolated leader is told first", func(t *testing.T) { isolateHolder(t, e, 0) })
	t.Run("rivals go on acquiring through a restart of the leader", func(t *testing.T) { restartLeader(beginOn(t, e)) })
}

// isolateHolder cuts off the holder's server: 0 is the leader, and 1 a follower.
func isolateHolder(t *testing.T, e *zktest.Ensemble, rank int) {
	leader, err := e.Leader()
	require.NoError(t, err)
	followers, err := e.Followers()
	require.NoError(t, err)
	victim, safe := []*zktest.Server{leader, followers[0]}[rank], followers[1]

	s := beginOn(t, e)
	s.witness = testkit.NewWitness(t, safe.Addr())
	d := &duel{s, allRecipes[0], s.clientVia(e.Link(victim), withShort), s.clientVia(e.Link(safe))}
	rival := d.requireToldFirst(func() { require.NoError(t, victim.Isolate()) })
	require.ErrorIs(t, d.a.Health(), recipes.ErrUnavailable)
	require.NoError(t, rival.Unlock())

	require.NoError(t, victim.Rejoin())
	require.NoError(t, d.take(d.a).Unlock())
}

func restartLeader(s *scene) {
	t := s.t
	ctx, stop := s.cancellable()
	var inside, token atomic.Int64
	var rounds [2]atomic.Int64
	var loops []*testkit.Pending[any]
	for i := range rounds {
		m := s.client().mutex()
		loops = append(loops, start(ctx, func(ctx context.Context) (err error) {
			for ; err == nil; rounds[i].Add(1) {
				err = m.Do(ctx, func(_ context.Context, h *recipes.Hold) error {
					assert.EqualValues(t, 1, inside.Add(1), "two holders")
					assert.Greater(t, h.Token(), token.Swap(h.Token()))
					time.Sleep(10 * time.Millisecond) // the work
					inside.Add(-1)
					return nil
				})
			}
			return err
		}))
	}
	bothAcquire := func() {
		a, b := rounds[0].Load(), rounds[1].Load()
		testkit.Until(t, "both have acquired", func() bool { return rounds[0].Load() > a+5 && rounds[1].Load() > b+5 })
	}

	bothAcquire()
	leader, err := s.on.Leader()
	require.NoError(t, err)
	require.NoError(t, leader.Restart())
	bothAcquire()
	stop()
	for _, loop := range loops {
		loop.Fails(t, context.Canceled)
	}
	s.witness = testkit.NewWitness(t, s.on.ConnectString())
	s.awaitNodes(0)
}

// Its parts take turns, since the last two could upset the others.
func TestOnAServerWithLimits(t *testing.T) {
	t.Parallel()
	e := zktest.Start(t, zktest.WithSequence("/worn", math.MaxInt32-1), zktest.WithConfig("maxSessionTimeout", "8000"))
	t.Run("the lease follows the timeout that was granted", func(t *testing.T) { grantLess(beginOn(t, e)) })
	t.Run("a spent sequence counter grants nothing and names the cure", func(t *testing.T) { spendCounter(beginOn(t, e)) })
	t.Run("a session's nodes stay within what its end can delete", func(t *testing.T) { spendNodeBudget(beginOn(t, e)) })
	t.Run("a session outlives the loss of all data", func(t *testing.T) { wipe(beginOn(t, e)) })
}

func grantLess(s *scene) {
	core, logs := observer.New(zap.WarnLevel)
	a := s.client(session.WithTimeout(time.Hour), session.WithLogger(zap.New(core)))
	require.Equal(s.t, short, a.Timeout())
	require.Equal(s.t, 1, logs.FilterField(zap.Duration("granted", short)).Len())
	d := &duel{s, allRecipes[0], a, s.client()}
	require.NoError(s.t, d.requireToldFirst(a.link.Drop).Unlock())
}

func spendCounter(s *scene) {
	s.path = "/worn"
	a, b := s.client(), s.client()
	last := s.hold(a.mutex().Lock)
	spent := func(c *client) {
		err := refusal(s.ctx, s.t, c.mutex().Lock, recipes.ErrLimit)
		require.ErrorContains(s.t, err, "2147483647")
		require.ErrorContains(s.t, err, "delete the path")
	}
	spent(b)
	s.unlock(last)
	spent(a)
	require.Empty(s.t, s.nodes())

	s.delete(s.path)
	s.unlock(s.hold(b.mutex().Lock))
}

func spendNodeBudget(s *scene) {
	a, padding := s.client(), strings.Repeat("x", 3900)
	var holds []*recipes.Hold
	next := func(ctx context.Context) (*recipes.Hold, error) {
		return a.mutexAt(s.sub(len(holds)) + padding).Lock(ctx)
	}
	for h, err := next(s.ctx); err == nil; h, err = next(s.ctx) {
		holds = append(holds, h)
		require.Less(s.t, len(holds)*len(padding), 1<<20)
	}
	require.ErrorContains(s.t, refusal(s.ctx, s.t, next, recipes.ErrLimit), "WithServerBuffer")
	require.Greater(s.t, len(holds), 250)
	require.Len(s.t, s.witness.Nodes(s.path), len(holds))

	for range 50 { // there is room again by the time that Unlock returns
		s.unlock(holds[0])
		holds[0] = s.hold(a.mutexAt(s.sub(0) + padding).Lock)
	}
	require.Empty(s.t, a.meter.read().reconnects)

	// The server reads the transaction that ended the session back from its log.
	require.NoError(s.t, a.Close())
	require.NoError(s.t, s.on.Servers()[0].Restart())
	require.Zero(s.t, s.stats(s.on.Servers()[0]).Ephemerals)
}

func wipe(s *scene) {
	a, b := s.client(), s.client()
	h := s.hold(a.mutex().Lock)
	waiter := s.enqueue(b.mutex().Lock)
	require.NoError(s.t, s.on.Wipe())
	next := waiter.Succeeds(s.t)
	require.ErrorIs(s.t, h.Err(), recipes.ErrLost)
	require.ErrorIs(s.t, h.Unlock(), recipes.ErrLost)
	s.unlock(next)
	s.unlock(s.hold(a.mutex().Lock))
}
