package contest

import "github.com/zkrecipes/zkrecipes/bench/internal/load"

// Result is the outcome of a match, by contestant.
type Result struct {
	load.Shape
	Rounds map[string][]load.Score
}

// Median returns a contestant's median score, which is zero if it did not play.
func (r Result) Median(name string) load.Score {
	if len(r.Rounds[name]) == 0 {
		return load.Score{}
	}
	return load.MedianScore(r.Rounds[name])
}

// Rates returns a contestant's rate in each round.
func (r Result) Rates(name string) (rates []float64) {
	for _, score := range r.Rounds[name] {
		rates = append(rates, score.Rate)
	}
	return rates
}

// Over returns one contestant's median rate over another's. It is 0 if either has none.
func (r Result) Over(name, other string) float64 {
	if rate := r.Median(other).Rate; rate > 0 {
		return r.Median(name).Rate / rate
	}
	return 0
}

// Ratio returns Over against the best of the other contestants.
func (r Result) Ratio(name string) float64 {
	var best string
	for other := range r.Rounds {
		if other != name && r.Median(other).Rate > r.Median(best).Rate {
			best = other
		}
	}
	return r.Over(name, best)
}
