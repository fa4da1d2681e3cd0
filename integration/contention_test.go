package integration

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/rwlock"
	"github.com/zkrecipes/zkrecipes/session"
)

// Shared nodes, batches and new paths all at once: few paths share most, many batch most.
func TestContentionKeepsExclusionAndTokenOrder(t *testing.T) {
	for _, paths := range []int{1, 8, 500} {
		for name, options := range map[string][]session.Option{"default": nil, "strict": {session.WithStrictOrder()}} {
			t.Run(fmt.Sprint(paths, " paths ", name), func(t *testing.T) {
				root, ctx := testkit.Path(t), testkit.Context(t)
				states := make([]struct{ inside, token atomic.Int64 }, paths)
				var all errgroup.Group
				for range 3 {
					s := testkit.Open(t, ensemble.ConnectString(), options...)
					for range 16 {
						all.Go(func() (err error) {
							for i := 0; i < 5 && err == nil; i++ {
								key := rand.IntN(paths)
								state, l := &states[key], rwlock.New(s, recipes.Path(root, fmt.Sprint(key)))
								if rand.IntN(2) == 0 {
									err = l.RDo(ctx, func(_ context.Context, h *recipes.Hold) error {
										assert.Zero(t, state.inside.Load(), "a reader beside a writer")
										assert.Greater(t, h.Token(), state.token.Load())
										return nil
									})
									continue
								}
								err = l.Do(ctx, func(_ context.Context, h *recipes.Hold) error {
									assert.EqualValues(t, 1, state.inside.Add(1), "two writers")
									assert.Greater(t, h.Token(), state.token.Swap(h.Token()))
									state.inside.Add(-1)
									return nil
								})
							}
							return err
						})
					}
				}
				require.NoError(t, all.Wait())
				witness := testkit.NewWitness(t, ensemble.ConnectString())
				for _, path := range witness.Nodes(root) {
					require.Empty(t, witness.Nodes(root+"/"+path))
				}
			})
		}
	}
}
