// Package leader elects one leader among the candidates on a path, in order of arrival.
//
// Terms do not overlap, provided that the leader's work stops within T/10 of its
// context's end, where T is the session timeout.
package leader

import (
	"context"
	"errors"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

// Election names an election. It is safe for concurrent use, and each call to Run or
// Campaign is a candidate of its own, whatever its context.
type Election struct {
	engine  *queue.Engine
	request queue.Request
}

// New returns the election at path. It does no I/O, and leaves a bad argument for the
// first call to report. Candidates are known by session.WithID and [recipes.WithData].
func New(s *session.Session, path string, options ...recipes.Option) *Election {
	e := &Election{(*queue.Engine)(s), queue.NewRequest("leader", path, queue.Exclusive, options)}
	e.request.Alone, e.request.ExpectsRivals, e.request.Abreast = true, true, 1
	return e
}

// Campaign waits to be elected, through outages and expiry, until ctx ends. The term
// lasts until it is resigned or lost.
func (e *Election) Campaign(ctx context.Context) (*Term, error) {
	h, err := e.engine.Acquire(ctx, &e.request)
	if err != nil {
		return nil, err
	}
	return &Term{h}, nil
}

// Run campaigns, and calls lead for each term with a context that ends with the term
// or with ctx. On loss it waits for lead to return, discards its result, and campaigns
// again. When lead returns otherwise, Run resigns and returns its result.
//
// To drain on shutdown, go on under [Term.Context], which ctx does not end.
func (e *Election) Run(ctx context.Context, lead func(context.Context, *Term) error) error {
	for {
		term, err := e.Campaign(ctx)
		lost := errors.Is(err, recipes.ErrLost)
		if err == nil {
			err = term.hold.Do(ctx, func(ctx context.Context) error { return lead(ctx, term) })
			lost = errors.Is(term.Err(), recipes.ErrLost) // an ErrLost from lead may be about some other lock
		}
		if !lost {
			return err
		}
		if ended := e.engine.Ended(ctx); ended != nil {
			return ended
		}
	}
}

// Term is one period of leadership. It is safe for concurrent use.
type Term struct{ hold *queue.Hold }

// Context ends when the term is resigned or lost, as a [recipes.Hold]'s does.
func (t *Term) Context() context.Context { return t.hold.Context() }

// Token returns the fencing token, which is above that of every earlier term.
func (t *Term) Token() int64 { return t.hold.Token() }

// Err returns nil during the term, and then why it ended, as [recipes.Hold.Err] does.
func (t *Term) Err() error { return t.hold.Err() }

// ValidUntil returns the end of the lease, as [recipes.Hold.ValidUntil] does.
func (t *Term) ValidUntil() time.Time { return t.hold.ValidUntil() }

// Revoked returns a channel that is closed when someone asks the leader to step down,
// as [recipes.Hold.Revoked] does.
func (t *Term) Revoked() <-chan struct{} { return t.hold.Revoked() }

// Proclaim replaces the data that observers see in [Info], for the rest of this term.
// It is refused under [recipes.LatchNames], since a waiting LeaderLatch would never lead.
func (t *Term) Proclaim(ctx context.Context, data []byte) error { return t.hold.SetData(ctx, data) }

// Resign ends the term, as [recipes.Hold.Unlock] ends a hold.
func (t *Term) Resign() error { return t.hold.Unlock() }
