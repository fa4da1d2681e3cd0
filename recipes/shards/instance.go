package shards

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
)

// betweenPlans lets instances that start together share one plan. The first change waits for nothing.
const betweenPlans = 100 * time.Millisecond

// instance is one call of Run, while it is a member.
type instance struct {
	*Shards
	name string
	work func(context.Context, int, *recipes.Hold) error
	// latest is the newest plan seen, from which this instance would go on if it came to lead.
	latest atomic.Pointer[plan]
}

// run returns why it stopped, once the functions have returned and the instance has resigned.
func (in *instance) run(ctx context.Context) error {
	in.latest.Store(&plan{Shards: in.n})
	working, stop := context.WithCancelCause(ctx)
	// A leader goes on planning for the others while its own functions finish.
	leading, resign := context.WithCancel(context.WithoutCancel(ctx))
	var candidate sync.WaitGroup
	candidate.Go(func() { stop(in.campaign(leading)) })

	c := &crew{instance: in, stopRun: stop, posts: map[int]*post{}}
	stop(in.follow(working, c))
	c.running.Wait()
	resign()
	candidate.Wait()

	cause := context.Cause(working)
	if ctx.Err() != nil && errors.Is(cause, context.Cause(ctx)) && !errors.Is(cause, ctx.Err()) {
		return fmt.Errorf("%w: %w", ctx.Err(), cause)
	}
	return cause
}

// follow keeps the crew on the shards that the leader's plan gives it, until ctx ends. While there
// is no plan, the crew goes on as it is.
func (in *instance) follow(ctx context.Context, c *crew) error {
	for info, err := range in.election.Observe(ctx) {
		revoked := err == nil && info.ID == "" // the request has overwritten the node's data
		if revoked || errors.Is(err, leader.ErrNoLeader) || errors.Is(err, recipes.ErrUnavailable) {
			continue
		}
		if err != nil {
			return err
		}
		p, err := decodePlan(info.Data)
		switch {
		case err != nil:
			return fmt.Errorf("%w %q: its election is led by %.80q, whose data is no plan for shards: %w", recipes.ErrInvalidPath, in.path, info.ID, err)
		case p.Shards != in.n:
			return in.mismatch(info.ID, strconv.Itoa(p.Shards))
		case len(p.Owners) > 0:
			in.latest.Store(&p)
			c.assign(ctx, p.Owners[in.name])
		}
	}
	return nil
}

// campaign stands again each time that it has stepped down.
func (in *instance) campaign(ctx context.Context) error {
	for {
		hasLed := false
		err := in.election.Run(ctx, func(ctx context.Context, term *leader.Term) error {
			hasLed = true
			return in.lead(ctx, term)
		})
		// Run returns a loss that only the resignation has found.
		if err != nil && (!hasLed || !errors.Is(err, recipes.ErrLost)) {
			return err
		}
	}
}

// lead proclaims a plan for each change of members. It steps down when it is revoked, since
// that request overwrites the plan.
func (in *instance) lead(ctx context.Context, term *leader.Term) error {
	ctx, stepDown := context.WithCancel(ctx)
	defer stepDown()
	go func() {
		select {
		case <-term.Revoked():
			stepDown()
		case <-ctx.Done():
		}
	}()

	current := *in.latest.Load()
	var proclaimed []byte
	for members, err := range in.members.Watch(ctx) {
		if err != nil && !errors.Is(err, recipes.ErrUnavailable) {
			return err
		}
		names := in.agreeing(members)
		if len(names) == 0 {
			continue
		}
		current = current.spreadOver(names)
		data := current.encode()
		if bytes.Equal(data, proclaimed) {
			continue
		}
		err = term.Proclaim(ctx, data)
		if ctx.Err() != nil || errors.Is(err, recipes.ErrLost) { // the term may not know of its loss yet
			return nil
		} else if err != nil {
			return err
		}
		proclaimed = data
		pause(ctx, betweenPlans)
	}
	return nil
}
