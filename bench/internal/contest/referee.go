package contest

import (
	"context"
	"errors"
	"fmt"
	"log"
	"runtime"
	"time"

	"github.com/zkrecipes/zkrecipes/bench/internal/load"
)

// patience is how long a round may overrun before it counts as stuck.
const patience = 2 * time.Minute

// Referee runs matches.
type Referee struct {
	Rounds  int
	Length  time.Duration // of each round's clock; a lead-in of a quarter of it comes first
	Profile *Profile      // may be nil

	played int
}

// Warm plays shapes, unscored, until d has passed, so that the JVMs have compiled their hot paths.
func (ref *Referee) Warm(ctx context.Context, d time.Duration, shapes []load.Shape, field []Contestant) error {
	log.Printf("warming up for %v", d)
	for i, start := 0, time.Now(); time.Since(start) < d; i++ {
		s := shapes[i%len(shapes)]
		for _, c := range playing(s, field) {
			if _, err := ref.play(ctx, s, c, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// Match plays one shape in alternating rounds. Each round starts one contestant later than the last.
func (ref *Referee) Match(ctx context.Context, s load.Shape, field []Contestant) (Result, error) {
	result := Result{Shape: s, Rounds: map[string][]load.Score{}}
	field = playing(s, field)
	for round := range ref.Rounds {
		for i := range field {
			c := field[(round+i)%len(field)]
			score, err := ref.play(ctx, s, c, ref.Profile)
			if err != nil {
				return Result{}, err
			}
			result.Rounds[c.Name] = append(result.Rounds[c.Name], score)
		}
	}
	for _, c := range field {
		log.Printf("%s, %s: %.0f a second", s.Name, c.Name, result.Rates(c.Name))
	}
	return result, nil
}

func (ref *Referee) play(ctx context.Context, s load.Shape, c Contestant, p *Profile) (_ load.Score, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s, %s: %w", s.Name, c.Name, err)
		}
	}()
	ref.played++
	s.Existing = s.Existing || s.Prepared && !c.Unaided
	r := load.Round{Shape: s, Root: fmt.Sprintf("/round%05d", ref.played), Lead: ref.Length / 4, Length: ref.Length}
	if s.Prepared && c.Unaided {
		r.Lead = ref.Length // in which it creates its paths
	}
	ctx, cancel := context.WithTimeout(ctx, r.Lead+r.Length+patience)
	defer cancel()

	if err := c.Ground.Prepare(ctx, &r); err != nil {
		return load.Score{}, err
	}
	team, err := c.Join(ctx, r)
	if err != nil {
		return load.Score{}, err
	}
	defer func() { err = errors.Join(err, team.Close(), c.Ground.Sweep(ctx, r)) }()
	runtime.GC() // the last round's garbage is not this one's cost

	before, err := c.Ground.Requests(ctx)
	if err != nil {
		return load.Score{}, err
	}
	var tally load.Tally
	if err := p.During(c.Name, func() (err error) { tally, err = team.Play(ctx); return err }); err != nil {
		return load.Score{}, err
	}
	after, err := c.Ground.Requests(ctx)
	return tally.Score(after - before), err
}
