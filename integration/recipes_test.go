package integration

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/recipes/multilock"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/recipes/rwlock"
	"github.com/zkrecipes/zkrecipes/recipes/semaphore"
	"github.com/zkrecipes/zkrecipes/session"
)

// grant is what the holds of all recipes have in common.
type grant interface {
	Context() context.Context
	Err() error
	ValidUntil() time.Time
	Unlock() error
}

type term struct{ *leader.Term }

func (t term) Unlock() error { return t.Resign() }

// recipe lets one test check a promise on everything that can be held.
type recipe struct {
	name string
	// How many nodes a holder has, and a waiter behind it.
	held, waiting int
	acquire       func(context.Context, *session.Session, string, ...recipes.Option) (grant, error)
}

var allRecipes = []recipe{
	{"mutex", 1, 1, func(ctx context.Context, s *session.Session, path string, o ...recipes.Option) (grant, error) {
		return mutex.New(s, path, o...).Lock(ctx)
	}},
	{"write", 1, 1, func(ctx context.Context, s *session.Session, path string, o ...recipes.Option) (grant, error) {
		return rwlock.New(s, path, o...).Lock(ctx)
	}},
	{"leader", 1, 1, func(ctx context.Context, s *session.Session, path string, o ...recipes.Option) (grant, error) {
		t, err := leader.New(s, path, o...).Campaign(ctx)
		return term{t}, err
	}},
	{"semaphore", 2, 2, func(ctx context.Context, s *session.Session, path string, o ...recipes.Option) (grant, error) {
		return semaphore.New(s, path, 2, o...).Acquire(ctx, 2)
	}},
	{"multilock", 2, 1, func(ctx context.Context, s *session.Session, path string, o ...recipes.Option) (grant, error) {
		return multilock.New(s, []multilock.Member{multilock.Exclusive(path + "/a"), multilock.Shared(path + "/b")}, o...).Lock(ctx)
	}},
}

// duel is a recipe's scene, with two sessions.
type duel struct {
	*scene
	recipe
	a, b *client
}

// forEachRecipe runs test in parallel on every recipe. The options are those of client a.
func forEachRecipe(t *testing.T, test func(*testing.T, *duel), options ...session.Option) {
	t.Parallel()
	for _, r := range allRecipes {
		t.Run(r.name, func(t *testing.T) {
			s := begin(t)
			test(t, &duel{s, r, s.client(options...), s.client()})
		})
	}
}

func (d *duel) call(c *client, options ...recipes.Option) func(context.Context) (grant, error) {
	return func(ctx context.Context) (grant, error) { return d.acquire(ctx, c.Session, d.path, options...) }
}

func (d *duel) take(c *client) grant {
	d.t.Helper()
	return must(d.ctx, d.t, d.call(c))
}

// contend lets a hold and b wait, until ctx ends.
func (d *duel) contend(ctx context.Context) (grant, *testkit.Pending[grant]) {
	d.t.Helper()
	holder := d.take(d.a)
	waiter := testkit.Go(ctx, d.call(d.b))
	d.awaitNodes(d.held + d.waiting)
	return holder, waiter
}

// finish releases the last grant, which must still be good.
func (d *duel) finish(last grant) {
	d.t.Helper()
	require.NoError(d.t, last.Unlock())
	d.awaitNothingLeft()
}

// handOver requires that the waiter follows the holder, and only then.
func (d *duel) handOver(holder grant, waiter *testkit.Pending[grant]) {
	d.t.Helper()
	waiter.Waits(d.t)
	require.NoError(d.t, holder.Unlock())
	d.finish(waiter.Succeeds(d.t))
}

// takeOver requires that the waiter follows a holder that has lost.
func (d *duel) takeOver(loser grant, waiter *testkit.Pending[grant]) {
	d.t.Helper()
	d.awaitEnd(loser.Context(), recipes.ErrLost)
	require.ErrorIs(d.t, loser.Unlock(), recipes.ErrLost)
	d.finish(waiter.Succeeds(d.t))
}
