package once

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/batch"
	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/internal/tick"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
	"github.com/zkrecipes/zkrecipes/recipes"
)

// call is one firing on one host. As a queue.Rule it waits like a mutex, but gives up as
// soon as its tick is settled.
type call struct {
	*Job
	queue.InOrder
	schedule    tick.Schedule
	called      time.Time // by the host's clock
	started     time.Time // the same moment, to measure from
	reportsSkew bool
	again       bool // it is for the last claim's tick, whatever the time

	tick time.Time // from when it is claimed
	ran  bool
}

func (j *Job) call(schedule tick.Schedule, now time.Time) *call {
	return &call{Job: j, schedule: schedule, called: now.Round(0), started: time.Now()}
}

// refusal is the ErrClaimed of one call, which others may pass on as a function's error or a context's cause.
type refusal struct {
	error
	of *call
}

func (r refusal) Unwrap() error { return r.error }

func (c *call) refuse(last stored) error {
	return refusal{fmt.Errorf("%w: %s, by %q", ErrClaimed, last.Tick.Format(time.RFC3339), last.ID), c}
}

// failed reports whether err is anything but the call's own refusal.
func (c *call) failed(err error) bool {
	own, _ := errors.AsType[refusal](err)
	return err != nil && own.of != c
}

func (c *call) do(ctx context.Context, fn func(context.Context, *recipes.Hold) error) error {
	request := c.request
	request.Rule, request.Alone, request.Abreast = c, true, 1
	// By the end of a wait, the last tick may be another than the one that was meant.
	request.Try = request.Try || c.again
	request.Try = request.Try || c.engine.Holds(ctx, request.Path) // or it would wait for itself
	return c.engine.Do(context.WithValue(ctx, callKey{}, c), &request, func(ctx context.Context, h *queue.Hold) error {
		return c.run(ctx, h, fn)
	})
}

func (c *call) Admit(ctx context.Context, p *queue.Place, try bool) (<-chan struct{}, error) {
	blocker, blocked := c.InOrder.Admit(ctx, p, try)
	if blocker == nil && !errors.Is(blocked, errs.ErrBusy) {
		return nil, blocked // a holder looks at the claim when it makes its own
	}
	var claimed <-chan struct{}
	if !try {
		var err error
		claimed, err = p.ZK.Conn.WatchNode(ctx, c.claimPath())
		if errors.Is(err, zkconn.ErrNoNode) {
			_, claimed, err = p.ZK.Conn.WatchChildren(ctx, p.Path)
		}
		if err != nil {
			return nil, p.MapNoNodeError(err)
		}
	}
	verdict, _, last, err := c.decide(ctx, p)
	switch {
	case err != nil:
		return nil, err
	case verdict == tick.Claimed || verdict == tick.Undecided && try:
		return nil, c.refuse(last)
	case try:
		return nil, blocked
	}
	return supervisor.Either(ctx, blocker, claimed), nil
}

// decide reads the last claim, and says what the call at p should do. It has done any tick.Record.
func (c *call) decide(ctx context.Context, p *queue.Place) (tick.Verdict, tick.Claim, stored, error) {
	// Our node's creation time is the ensemble's clock.
	created, err := p.ReadCreationTime(ctx)
	if err != nil {
		return 0, tick.Claim{}, stored{}, err
	}
	for {
		last, err := c.read(ctx, p.ZK.Conn)
		if err != nil {
			return 0, tick.Claim{}, last, err
		}
		verdict, claim, err := c.judge(last.Claim, p, created)
		if err != nil {
			return 0, claim, last, err
		}
		if verdict == tick.Due {
			owner := c.engine.Owner()
			claim.Node, claim.ID, claim.Host, claim.PID, claim.Started = p.Name, owner.ID, owner.Host, owner.PID, created.UTC()
		}
		if verdict != tick.Record {
			return verdict, claim, last, nil
		}
		_, err = p.ZK.Commit(ctx, batch.Write{Ops: []zkconn.Op{c.amend(last, claim)}})
		if !zkconn.OutOfDate(err) {
			return tick.Claimed, claim, last, err
		}
	}
}

// judge compares the call, whose node p was created then, with the last claim.
func (c *call) judge(last tick.Claim, p *queue.Place, created time.Time) (tick.Verdict, tick.Claim, error) {
	if c.again && last.Tick.IsZero() {
		return 0, last, ErrNeverRun
	} else if c.again {
		return tick.Due, last.Again(), nil
	}
	moment := tick.Call{
		Schedule: c.schedule, Spec: c.spec, Period: c.period, Retry: c.retry,
		Host: c.called, Created: created, Queued: p.Known.Sub(c.started), Waited: time.Since(c.started),
	}
	skew := moment.Skew()
	if c.reportsSkew && skew != 0 {
		return 0, last, wrongClock(skew)
	}
	verdict, claim := moment.Decide(last)
	return verdict, claim, nil
}

// claim stores the claim of p, provided that p still stands and the last claim is unchanged.
func (c *call) claim(ctx context.Context, p *queue.Place) (time.Time, error) {
	for {
		verdict, claim, last, err := c.decide(ctx, p)
		switch {
		case last.Node == p.Name: // from the try whose reply was lost
			return last.Tick, nil
		case err != nil:
			return time.Time{}, err
		case verdict != tick.Due:
			return time.Time{}, c.refuse(last)
		}
		standing := zkconn.Op{Type: zkconn.Check, Path: p.Node(), Version: zkconn.AnyVersion}
		_, err = p.ZK.Commit(ctx, batch.Write{Ops: []zkconn.Op{standing, c.replace(last, claim)}})
		if !zkconn.OutOfDate(err) {
			return claim.Tick, err
		}
	}
}

// run claims the tick under the lock, calls fn, and records how that ended.
func (c *call) run(ctx context.Context, h *queue.Hold, fn func(context.Context, *recipes.Hold) error) (err error) {
	// A claim whose node goes before its outcome is stored reads as crashed.
	place, release := h.Place(), h.Retain()
	var claimed time.Time
	sent := make(chan struct{})
	err = h.Call(ctx, func(ctx context.Context, p *queue.Place) (err error) {
		defer close(sent)
		claimed, err = c.claim(ctx, p)
		return err
	})
	if err != nil && !c.failed(err) {
		release()
		return err
	}
	state, exitCode := tick.Withdrawn, 0 // the claim may stand with no run to follow
	defer func() {
		recorded := make(chan struct{})
		go func() {
			defer close(recorded)
			defer release()
			<-sent
			c.conclude(place, state, exitCode)
		}()
		h.AwaitCleanUp(ctx, recorded)
	}()
	if err := cmp.Or(err, h.Err()); err != nil {
		return err
	}
	c.tick, c.ran, state = claimed, true, tick.Failed // unless fn returns
	err = fn(ctx, (*recipes.Hold)(h))
	if errors.Is(h.Err(), recipes.ErrLost) {
		state = tick.Lost
	} else if err == nil {
		state = tick.Succeeded
	}
	var command interface{ ExitCode() int }
	if errors.As(err, &command) {
		exitCode = command.ExitCode()
	}
	return err
}
