package integration

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

// burst makes n calls at the same moment, and returns their first error.
func burst(n int, call func(i int) error) error {
	var all errgroup.Group
	gun := make(chan struct{})
	for i := range n {
		all.Go(func() error {
			<-gun
			return call(i)
		})
	}
	close(gun)
	return all.Wait()
}

// turns lets n callers have the lock, and returns the tokens given on each node, in order.
func (s *scene) turns(n int, lock func(i int) lockFunc) map[string][]int64 {
	s.t.Helper()
	var mu sync.Mutex
	tokens := map[string][]int64{}
	require.NoError(s.t, burst(n, func(i int) error {
		h, err := lock(i)(s.ctx)
		if err != nil {
			return err
		}
		mu.Lock()
		tokens[h.Node()] = append(tokens[h.Node()], h.Token())
		mu.Unlock()
		return h.Unlock()
	}))
	s.awaitNothingLeft()
	return tokens
}

// sharePair returns two writers on one node: one holds, and the other waits until ctx
// ends. A busy machine can start two calls over 10 ms apart, so it may take a few pairs.
func (s *scene) sharePair(ctx context.Context, lock lockFunc) (*recipes.Hold, *testkit.Pending[*recipes.Hold]) {
	s.t.Helper()
	for {
		returned := make(chan lockFunc, 2)
		for range 2 {
			go func() {
				h, err := lock(ctx)
				returned <- func(context.Context) (*recipes.Hold, error) { return h, err }
			}()
		}
		first := s.hold(<-returned)
		second := testkit.Go(ctx, func(ctx context.Context) (*recipes.Hold, error) { return (<-returned)(ctx) })
		if testkit.Receive(s.t, first.Contended()); len(s.nodes()) == 1 {
			return first, second
		}
		s.unlock(first)
		s.unlock(second.Succeeds(s.t))
	}
}

func TestWritersTakeUpTo256TurnsOnANode(t *testing.T) {
	s := beginOn(t, ensemble)
	m := s.client().mutex()
	const callers = 1000
	nodes := s.turns(callers, func(int) lockFunc { return m.Lock })
	require.Less(t, len(nodes), callers)
	for _, tokens := range nodes {
		require.LessOrEqual(t, len(tokens), 256)
		for turn, token := range tokens {
			require.Equal(t, tokens[0]/256*256+int64(turn), token)
		}
	}
}

func TestReadersHoldOneNodeTogetherUntilTheLastLeaves(t *testing.T) {
	s := begin(t)
	l := s.client().rw()
	holds := s.holdAll(50, func(int) lockFunc { return l.RLock })
	require.Less(t, len(s.nodes()), len(holds))
	for len(holds) > 0 {
		inUse := map[string]bool{}
		for _, h := range holds {
			inUse[h.Node()] = true
		}
		require.ElementsMatch(t, slices.Collect(maps.Keys(inUse)), s.nodes())
		s.unlock(holds[:(len(holds)+1)/2]...)
		holds = holds[(len(holds)+1)/2:]
	}
	require.Empty(t, s.nodes())
}

func TestStrictOrderAndDifferentDataNeverShare(t *testing.T) {
	s := begin(t)
	strict, plain := s.client(session.WithStrictOrder()), s.client()
	require.Len(t, s.turns(10, func(int) lockFunc { return strict.mutex().Lock }), 10)
	require.Len(t, s.turns(10, func(int) lockFunc { return strict.rw().RLock }), 10)
	require.Len(t, s.turns(10, func(i int) lockFunc { return plain.mutex(recipes.WithData(fmt.Append(nil, i))).Lock }), 10)
}

func TestCandidatesNeverShare(t *testing.T) {
	s := begin(t)
	election := s.client().election()
	for range 10 {
		testkit.Go(s.ctx, election.Campaign)
	}
	require.Len(t, s.awaitNodes(10), 10)
}

func TestTryLockNeitherJoinsAWaitNorFailsOne(t *testing.T) {
	s := begin(t)
	h, m := s.hold(s.client().mutex().Lock), s.client().mutex()
	var waits []*testkit.Pending[any]
	var tries []*testkit.Pending[*recipes.Hold]
	for range 10 {
		tries = append(tries, testkit.Go(s.ctx, m.TryLock))
		waits = append(waits, start(s.ctx, func(ctx context.Context) error { return m.Do(ctx, succeed) }))
	}
	for _, try := range tries {
		try.Fails(t, recipes.ErrBusy)
	}
	s.unlock(h)
	for _, wait := range waits {
		wait.Succeeds(t)
	}
}

// It runs by itself, so as to delete the node while the reply to its create is on the way.
func TestDeletedNodeGrantsNoSecondTurn(t *testing.T) {
	s := beginOn(t, ensemble)
	a := s.client(session.WithTimeout(quiet))
	a.link.Delay(3 * time.Second)
	granted := make(chan string, 5)
	calls := start(s.ctx, func(ctx context.Context) error {
		return burst(cap(granted), func(int) error {
			return a.mutex().Do(ctx, func(_ context.Context, h *recipes.Hold) error {
				granted <- h.Node()
				return nil
			})
		})
	})
	testkit.Until(t, "there is a node", func() bool { return s.nodes() != nil })
	deleted := s.nodes()[0]
	s.delete(deleted)
	a.link.Delay(0)

	_, _ = calls.Result() // any number of them may have shared the node
	close(granted)
	turns := map[string]int{}
	for node := range granted {
		turns[node]++
	}
	require.Equal(t, 1, turns[deleted])
}

func TestDeletingASharedNodeFailsAllItsCallers(t *testing.T) {
	s := begin(t)
	first, waiter := s.sharePair(s.ctx, s.client().mutex().Lock)
	s.delete(first.Node())
	s.awaitEnd(first.Context(), recipes.ErrLost)
	waiter.Fails(t, recipes.ErrLost)
}

func TestSharingWaiterQueuesAgainAfterExpiry(t *testing.T) {
	s := begin(t)
	a := s.client()
	first, waiter := s.sharePair(s.ctx, a.mutex().Lock)
	a.expire()
	second := waiter.Succeeds(t)
	require.ErrorIs(t, first.Unlock(), recipes.ErrLost)
	require.Equal(t, a.id(), s.stat(second.Node()).EphemeralOwner)
	s.unlock(second)
}

func TestSharingWaiterGetsAGoodHoldAfterTheTurnBeforeItLapsed(t *testing.T) {
	s := begin(t)
	a := s.client(withShort)
	first, waiter := s.sharePair(s.ctx, a.mutex().Lock)
	a.lapse(s.aged(first))
	second := waiter.Succeeds(t)
	require.False(t, time.Now().Before(first.ValidUntil().Add(-short/50)), "the turn passed before the loser's grace was over")
	require.ErrorIs(t, first.Unlock(), recipes.ErrLost)
	require.NoError(t, second.Err())
	require.Equal(t, first.Token()+1, second.Token())
	s.unlock(second)
}

func TestDowngradeKeepsTheNodeForASharingWriter(t *testing.T) {
	s := begin(t)
	a := s.client()
	write, waiter := s.sharePair(s.ctx, a.rw().Lock)
	node := write.Node()
	read := a.downgrade(write)
	waiter.Waits(t)
	require.Equal(t, []string{node}, s.nodes())
	s.unlock(read)
	second := waiter.Succeeds(t)
	require.Equal(t, node, second.Node())
	s.unlock(second)
}

func TestDowngradeGoesAheadWhenTheSharingWriterGivesUp(t *testing.T) {
	s := begin(t)
	a := s.client()
	ctx, cancel := s.cancellable()
	write, waiter := s.sharePair(ctx, a.rw().Lock)
	read := a.downgrade(write)
	reader := s.enqueue(s.client().rw().RLock)
	reader.Waits(t)
	cancel()
	waiter.Fails(t, context.Canceled)
	s.unlock(reader.Succeeds(t), read)
	s.awaitNothingLeft()
}

func TestNoTurnPassesOnALinkThatIsDownOrSilent(t *testing.T) {
	t.Parallel()
	for name, cut := range map[string]func(*client){
		"down":   (*client).disconnect,
		"silent": func(c *client) { c.link.Drop(); awaitTime(time.Now().Add(300 * time.Millisecond)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			a := s.client()
			first, second := s.sharePair(s.ctx, a.mutex().Lock)
			s.awaitWatchers(first.Node(), a)
			cut(a)
			s.delete(first.Node())
			rival := s.hold(s.client().mutex().Lock)
			s.unlock(first)
			second.Waits(t)
			a.link.Heal()
			second.Fails(t, recipes.ErrLost)
			s.unlock(rival)
		})
	}
}

func TestTurnPassesOnceTheLinkIsBack(t *testing.T) {
	s := begin(t)
	a := s.client()
	first, waiter := s.sharePair(s.ctx, a.mutex().Lock)
	a.disconnect()
	s.unlock(first)
	waiter.Waits(t)
	a.link.Heal()
	second := waiter.Succeeds(t)
	require.Equal(t, first.Token()+1, second.Token())
	s.unlock(second)
}
