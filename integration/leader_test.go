package integration

import (
	"context"
	"os"
	"path"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// candidate is a call of Run whose function returns only what the test sends it.
type candidate struct {
	*testkit.Pending[any]
	terms   chan reign
	results chan error
}

type reign struct {
	*leader.Term
	ctx context.Context
}

func (c *client) run(ctx context.Context) *candidate {
	run := &candidate{terms: make(chan reign, 10), results: make(chan error, 10)}
	run.Pending = start(ctx, func(ctx context.Context) error {
		return c.election().Run(ctx, func(ctx context.Context, term *leader.Term) error {
			run.terms <- reign{term, ctx}
			select {
			case err := <-run.results:
				return err
			case <-c.scene.ctx.Done():
				return nil
			}
		})
	})
	return run
}

func TestRunResignsAndReturnsTheResultOfItsFunction(t *testing.T) {
	s := begin(t)
	run := s.client().run(s.ctx)
	run.results <- errWork
	require.Equal(t, errWork, run.Failure(t, errWork))
	require.Empty(t, s.nodes())
}

func TestDeposedLeaderIsCancelledAwaitedAndQueuesAgain(t *testing.T) {
	s := begin(t)
	a := s.client().run(s.ctx)
	first := testkit.Receive(t, a.terms)
	b := s.client().run(s.ctx)
	s.delete(s.awaitNodes(2)[0])

	s.awaitEnd(first.ctx, recipes.ErrLost)
	second := testkit.Receive(t, b.terms)
	a.Waits(t)
	require.Len(t, s.nodes(), 1, "it campaigned while its function still ran")
	a.results <- errWork
	s.awaitNodes(2)
	require.Empty(t, a.terms)

	b.results <- nil
	third := testkit.Receive(t, a.terms)
	require.ErrorIs(t, second.Err(), recipes.ErrNotHeld)
	require.IsIncreasing(t, []int64{first.Token(), second.Token(), third.Token()})
	a.results <- nil
	a.Succeeds(t)
	b.Succeeds(t)
}

func TestSoleCandidateLeadsAgainAfterEachLoss(t *testing.T) {
	s := begin(t)
	a := s.client()
	run := a.run(s.ctx)
	depose := func() { s.delete(s.nodes()[0]) }
	for _, fault := range []func(){depose, depose, a.expire, a.expire} {
		term := testkit.Receive(t, run.terms)
		fault()
		s.awaitEnd(term.ctx, recipes.ErrLost)
		run.results <- term.ctx.Err()
	}
	require.NoError(t, testkit.Receive(t, run.terms).Err())
	run.results <- nil
	run.Succeeds(t)
}

func TestRunCampaignsAgainWhenItsWaitingNodeIsDeleted(t *testing.T) {
	s := begin(t)
	term := must(s.ctx, t, s.client().election().Campaign)
	run := s.client().run(s.ctx)
	s.delete(s.awaitNodes(2)[1])
	s.awaitNodes(2)
	require.NoError(t, term.Resign())
	run.results <- errWork
	run.Fails(t, errWork)
}

func TestLeaderDrainsUnderItsTermAfterShutdown(t *testing.T) {
	s := begin(t)
	ctx, shutDown := s.cancellable()
	run := s.client().run(ctx)
	term := testkit.Receive(t, run.terms)
	next := enqueue(s.ctx, s, s.client().election().Campaign)

	shutDown()
	s.awaitEnd(term.ctx, context.Canceled)
	next.Waits(t)
	require.NoError(t, term.Context().Err())
	run.results <- nil
	run.Succeeds(t)
	require.NoError(t, next.Succeeds(t).Resign())
}

func TestRunEndsWithItsSession(t *testing.T) {
	s := begin(t)
	a := s.client()
	run := a.run(s.ctx)
	term := testkit.Receive(t, run.terms)
	closing := start(s.ctx, a.close)
	s.awaitEnd(term.ctx, recipes.ErrClosed)
	run.results <- nil
	run.Fails(t, recipes.ErrClosed)
	closing.Succeeds(t)
}

func TestRunResignsOnAPanic(t *testing.T) {
	s := begin(t)
	election := s.client().election()
	require.Panics(t, func() { _ = election.Run(s.ctx, func(context.Context, *leader.Term) error { panic("boom") }) })
	refused(s.ctx, t, election.Leader, leader.ErrNoLeader)
}

func TestLeaderDescribesTheFirstCandidate(t *testing.T) {
	s := begin(t)
	term := must(s.ctx, t, s.client(session.WithID("anna")).election(recipes.WithData([]byte{0, 0xff})).Campaign)
	other := s.client().election()
	enqueue(s.ctx, s, other.Campaign)

	info := must(s.ctx, t, other.Leader)
	host, err := os.Hostname()
	require.NoError(t, err)
	require.Equal(t, s.stat(s.nodes()[0]).Ctime, info.Since.UnixMilli())
	require.Equal(t, leader.Info{
		ID: "anna", Host: host, PID: os.Getpid(), Data: []byte{0, 0xff}, Node: path.Base(s.nodes()[0]), Token: term.Token(), Since: info.Since,
	}, info)
}

func TestProclaimSurvivesALostReplyAndEndsWithTheTerm(t *testing.T) {
	s := begin(t)
	a := s.client()
	term := must(s.ctx, t, a.election().Campaign)
	lost := a.link.LoseReply(zktest.SetData)
	require.NoError(t, term.Proclaim(s.ctx, []byte("news")))
	testkit.Receive(t, lost)
	require.ErrorIs(t, term.Proclaim(s.ctx, make([]byte, maxData+1)), recipes.ErrLimit)
	require.Equal(t, "news", string(must(s.ctx, t, a.election().Leader).Data))

	require.NoError(t, term.Resign())
	require.ErrorIs(t, term.Proclaim(s.ctx, nil), recipes.ErrNotHeld)
}

func TestCampaignWithATermsContextIsACandidateOfItsOwn(t *testing.T) {
	s := begin(t)
	election := s.client().election()
	first := must(s.ctx, t, election.Campaign)
	waiter := enqueue(context.WithoutCancel(first.Context()), s, election.Campaign)
	waiter.Waits(t)
	require.NoError(t, first.Resign())
	second := waiter.Succeeds(t)
	require.Greater(t, second.Token(), first.Token())
	require.NoError(t, second.Resign())
}
