package integration

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/barrier"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/recipes/once"
)

// An errgroup cancels with a sibling's error, which may be any of ours.
func TestNoCallTakesItsContextsCauseForItsOwnError(t *testing.T) {
	s := begin(t)
	a, b := s.client(), s.client()
	s.hold(a.mutex().Lock)
	require.NoError(t, a.barrier().Set(s.ctx))
	calls := map[string]func(context.Context) error{
		"Run": func(ctx context.Context) error {
			return b.election().Run(ctx, func(context.Context, *leader.Term) error { return nil })
		},
		"Wait":    b.barrier().Wait,
		"Enter":   errorOf(barrier.NewDouble(b.Session, s.sub(1), 2).Enter),
		"job Do":  func(ctx context.Context) error { return b.job(forever).Do(ctx, succeed) },
		"job Run": func(ctx context.Context) error { return b.job(forever).Run(ctx, succeed) },
		"Leave": func(ctx context.Context) error {
			double := barrier.NewDouble(b.Session, testkit.Path(t), 1)
			member, err := double.Enter(s.ctx)
			if err == nil {
				_, err = double.Enter(s.ctx)
			}
			if err != nil {
				return err
			}
			return member.Leave(ctx)
		},
		"Observe": func(ctx context.Context) error {
			for _, err := range b.election().Observe(ctx) {
				assert.NoError(t, err)
			}
			for _, err := range inspect.Watch(ctx, b.Session, s.path) {
				assert.NoError(t, err)
			}
			return errs.OfContext(ctx)
		},
	}
	for _, r := range allRecipes {
		d := &duel{scene: new(*s), recipe: r}
		d.path = testkit.Path(t)
		d.take(a)
		calls[r.name] = errorOf(d.call(b))
	}
	for _, cause := range []error{recipes.ErrLost, errs.ErrExpired, errs.ErrLapsed, errs.ErrDeleted, recipes.ErrUnavailable, recipes.ErrBusy, once.ErrClaimed} {
		ctx, cancel := context.WithCancelCause(s.ctx)
		pending := map[string]*testkit.Pending[any]{}
		for name, call := range calls {
			pending[name] = start(ctx, call)
		}
		pending["Run"].Waits(t)
		cancel(cause)
		for name, call := range pending {
			require.ErrorIs(t, call.Failure(t, context.Canceled), cause, name)
		}
	}
}
