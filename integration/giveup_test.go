package integration

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/barrier"
	"github.com/zkrecipes/zkrecipes/recipes/once"
	"github.com/zkrecipes/zkrecipes/session"
)

func TestCancelledWaitReturnsItsCauseAndLeavesNoNode(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		ctx, cancel := context.WithCancelCause(d.ctx)
		holder, waiter := d.contend(ctx)
		cause := errors.New("shutting down")
		cancel(cause)
		require.ErrorIs(t, waiter.Failure(t, context.Canceled), cause)
		d.awaitNodes(d.held)
		d.finish(holder)
	})
}

func TestEndedContextSendsNothing(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		ctx, cancel := d.cancellable()
		cancel()
		refused(ctx, t, d.call(d.a), context.Canceled)
		require.Empty(t, d.a.meter.read().batches)
	})
}

func errorOf[T any](call func(context.Context) (T, error)) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := call(ctx)
		return err
	}
}

// With this timeout the session would not end a call for minutes.
func TestEveryCallReturnsWithItsContextOnASilentLink(t *testing.T) {
	s := begin(t)
	a := s.client(session.WithTimeout(quiet))
	term := must(s.ctx, t, a.election().Campaign)
	member := must(s.ctx, t, barrier.NewDouble(a.Session, s.sub(1), 1).Enter)
	gate, job := barrier.New(a.Session, s.sub(2)), once.New(a.Session, s.sub(3), forever)
	calls := map[string]func(context.Context) error{
		"TryLock": errorOf(a.mutexAt(s.sub(4)).TryLock), "RLock": errorOf(a.rw().RLock), "Leader": errorOf(a.election().Leader),
		"Proclaim": func(ctx context.Context) error { return term.Proclaim(ctx, nil) },
		"Set":      gate.Set, "Remove": gate.Remove, "Wait": gate.Wait,
		"Enter": errorOf(barrier.NewDouble(a.Session, s.sub(5), 2).Enter), "Leave": member.Leave,
		"Do": func(ctx context.Context) error { return job.Do(ctx, succeed) }, "Last": errorOf(job.Last),
	}
	for _, r := range allRecipes {
		calls[r.name] = errorOf((&duel{scene: s, recipe: r}).call(a))
	}

	a.link.Drop()
	for name, call := range calls {
		ctx, cancel := context.WithTimeout(s.ctx, 50*time.Millisecond)
		returned := make(chan error, 1)
		go func() { returned <- call(ctx) }()
		require.ErrorIs(t, testkit.Receive(t, returned), context.DeadlineExceeded, name)
		cancel()
	}
	a.link.Heal()
	require.NoError(t, term.Resign())
	s.awaitNodes(0)
}

// The fastest of a few tries, so that a busy machine does not count.
func TestCancelledCallLingersOnlyOnceOnASilentLink(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		fastest := time.Hour
		holder := d.take(d.a)
		for try := 0; try < 20 && fastest > 50*time.Millisecond; try++ {
			ctx, cancel := d.cancellable()
			waiter := testkit.Go(ctx, d.call(d.b))
			d.awaitNodes(d.held + d.waiting)
			d.b.link.Drop()
			cancelled := time.Now()
			cancel()
			waiter.Fails(t, context.Canceled)
			fastest = min(fastest, time.Since(cancelled))
			d.b.link.Heal()
			d.awaitNodes(d.held)
		}
		require.LessOrEqual(t, fastest, 50*time.Millisecond)
		d.finish(holder)
	})
}

func TestTryIsBusyBehindAHolderAndLeavesNoNode(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		holder := d.take(d.a)
		refused(d.ctx, t, d.call(d.b, recipes.WithMaxWait(0)), recipes.ErrBusy)
		require.Len(t, d.nodes(), d.held)
		d.finish(holder)
	})
}

func TestTryLockTakesAFreeLockOverASlowLink(t *testing.T) {
	s := begin(t)
	h, b := s.hold(s.client().mutex().Lock), s.client()
	refused(s.ctx, t, b.mutex().TryLock, recipes.ErrBusy)
	require.Equal(t, []string{h.Node()}, s.nodes())
	s.unlock(h)
	b.link.Delay(500 * time.Millisecond)
	s.unlock(s.hold(b.mutex().TryLock))
}

func TestTryLockWithNoServerIsUnavailableAndNotBusy(t *testing.T) {
	s := begin(t)
	a := s.client(withShort)
	a.disconnect()
	require.NotErrorIs(t, refusal(s.ctx, t, a.mutex().TryLock, recipes.ErrUnavailable), recipes.ErrBusy)
}

func TestMaxWaitEndsInErrBusy(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		const limit = 300 * time.Millisecond
		holder, started := d.take(d.a), time.Now()
		call := d.call(d.b, recipes.WithMaxWait(limit))
		err := refusal(d.ctx, t, call, recipes.ErrBusy)
		require.GreaterOrEqual(t, time.Since(started), limit)
		require.NotErrorIs(t, err, recipes.ErrUnavailable)
		d.awaitNodes(d.held)

		d.b.disconnect()
		require.ErrorIs(t, refusal(d.ctx, t, call, recipes.ErrBusy), recipes.ErrUnavailable)
		d.b.link.Heal()
		require.NoError(t, holder.Unlock())
		d.awaitNodes(0)
	})
}
