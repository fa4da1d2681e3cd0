package load

import (
	"math"
	"slices"
	"time"
)

// Tally is the raw outcome of a round.
type Tally struct {
	Waits   [][]time.Duration // for each session, the wait of each timed cycle
	Held    time.Duration     // the sum of those cycles' holds
	Elapsed time.Duration     // the time on the clock
	Cycles  int               // every cycle, timed or not
}

// Score sums up one round, or several.
type Score struct {
	Rate     float64 // cycles a second
	P50, P99 time.Duration
	Hold     time.Duration // the mean hold, as measured
	Spread   float64       // the busiest session's cycles less the idlest's, over the mean
	Requests float64       // server requests for each cycle
}

// Score sums up a round during which the servers received so many requests.
func (t Tally) Score(requests int64) Score {
	waits := slices.Concat(t.Waits...)
	slices.Sort(waits)
	most, least := 0, len(waits)
	for _, session := range t.Waits {
		most, least = max(most, len(session)), min(least, len(session))
	}
	return Score{
		Rate:     float64(len(waits)) / t.Elapsed.Seconds(),
		P50:      percentile(waits, 50),
		P99:      percentile(waits, 99),
		Hold:     t.Held / time.Duration(len(waits)),
		Spread:   float64((most-least)*len(t.Waits)) / float64(len(waits)),
		Requests: float64(requests) / float64(t.Cycles),
	}
}

// MedianScore returns the median of each figure over several rounds.
func MedianScore(rounds []Score) Score {
	return Score{
		Rate:     medianOf(rounds, func(s Score) float64 { return s.Rate }),
		P50:      medianOf(rounds, func(s Score) time.Duration { return s.P50 }),
		P99:      medianOf(rounds, func(s Score) time.Duration { return s.P99 }),
		Hold:     medianOf(rounds, func(s Score) time.Duration { return s.Hold }),
		Spread:   medianOf(rounds, func(s Score) float64 { return s.Spread }),
		Requests: medianOf(rounds, func(s Score) float64 { return s.Requests }),
	}
}

// Median returns the middle of some values, or the mean of the middle two. There must be at least one.
func Median[T float64 | time.Duration](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func medianOf[T float64 | time.Duration](rounds []Score, figure func(Score) T) T {
	values := make([]T, len(rounds))
	for i, s := range rounds {
		values[i] = figure(s)
	}
	return Median(values)
}

// percentile goes by nearest rank, so it is always a wait that somebody had.
func percentile(sorted []time.Duration, p float64) time.Duration {
	return sorted[int(math.Ceil(p*float64(len(sorted))/100))-1]
}
