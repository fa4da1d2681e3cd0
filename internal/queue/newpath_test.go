package queue

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestGuessesAreRarelyWrongWhateverTheShareOfNewPaths(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for _, shareNew := range []float64{0, 0.02, 0.1, 0.5, 0.9, 0.98, 1} {
		const paths = 50_000
		var ps knownPaths
		wrong, asked := 0, 0
		for i := range paths {
			path, outcome := fmt.Sprint(i), isThere
			if random.Float64() < shareNew {
				outcome = isNew
			}
			guess, known := ps.guess(path)
			if guess == unsure {
				asked++
			} else if guess != outcome {
				wrong++
			}
			ps.learn(path, outcome, known)
		}
		require.Less(t, wrong, paths/50, shareNew)
		require.LessOrEqual(t, len(ps.existing.recent)+len(ps.existing.older), 2*generation)
		if shareNew == 0 || shareNew == 1 {
			require.Zero(t, asked)
		}
	}
}
