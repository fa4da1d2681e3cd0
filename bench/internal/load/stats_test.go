package load

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestScore(t *testing.T) {
	var waits []time.Duration
	for d := time.Duration(100); d > 0; d-- {
		waits = append(waits, d)
	}
	tally := Tally{Waits: [][]time.Duration{waits[:60], waits[60:]}, Held: 700, Elapsed: 2 * time.Second, Cycles: 125}
	assert.Equal(t, Score{Rate: 50, P50: 50, P99: 99, Hold: 7, Spread: 0.4, Requests: 3}, tally.Score(375))
}

func TestMedian(t *testing.T) {
	assert.Equal(t, 2.0, Median([]float64{9, 1, 2}))
	assert.Equal(t, 2.5, Median([]float64{9, 3, 1, 2}))
}

func TestMedianScoreTakesEachFigureByItself(t *testing.T) {
	got := MedianScore([]Score{{Rate: 1, P99: 5}, {Rate: 2, P99: 9}, {Rate: 3, P99: 1}})
	assert.Equal(t, Score{Rate: 2, P99: 5}, got)
}
