// Package contest puts several lock libraries through the same rounds, on equal terms.
package contest

import (
	"context"
	"errors"
	"slices"

	"github.com/zkrecipes/zkrecipes/bench/internal/load"
)

// Contestant is one way to lock.
type Contestant struct {
	Name   string
	Ground Ground
	// Unaided has it create by itself, in a longer lead-in, the paths that a Prepared shape gives to the others.
	Unaided bool
	// Lacks, if not nil, reports whether it has no such recipe.
	Lacks func(load.Recipe) bool
	// Join opens the round's sessions.
	Join func(context.Context, load.Round) (Team, error)
}

// playing returns those of field who have the shape's recipe.
func playing(s load.Shape, field []Contestant) []Contestant {
	return slices.DeleteFunc(slices.Clone(field), func(c Contestant) bool { return c.Lacks != nil && c.Lacks(s.Recipe) })
}

// Ground is the servers that a contestant plays on.
type Ground interface {
	// Prepare makes the servers ready for a round, and fills in its Servers.
	Prepare(context.Context, *load.Round) error
	// Requests returns how many requests the servers have received, or 0 if that is not counted.
	Requests(context.Context) (int64, error)
	// Sweep removes what a round left, so that the next does not pay for it.
	Sweep(context.Context, load.Round) error
}

// Team is a contestant's sessions for one round.
type Team interface {
	Play(context.Context) (load.Tally, error)
	Close() error
}

// Dial opens one of a round's sessions.
type Dial func(ctx context.Context, r load.Round, session int) (load.Client, error)

// Join is All, in the shape that a Contestant needs.
func (dial Dial) Join(ctx context.Context, r load.Round) (Team, error) { return dial.All(ctx, r) }

// All opens all of a round's sessions.
func (dial Dial) All(ctx context.Context, r load.Round) (*Clients, error) {
	t := &Clients{Round: r}
	for session := range r.Sessions {
		c, err := dial(ctx, r, session)
		if err != nil {
			return nil, errors.Join(err, t.Close())
		}
		t.Each = append(t.Each, c)
	}
	return t, nil
}

// Clients is a team within this process.
type Clients struct {
	Round load.Round
	Each  []load.Client
}

// Play runs the round.
func (t *Clients) Play(ctx context.Context) (load.Tally, error) {
	return load.Loop(ctx, t.Round, t.Each)
}

// Close closes every session.
func (t *Clients) Close() (err error) {
	for _, c := range t.Each {
		err = errors.Join(err, c.Close())
	}
	return err
}
