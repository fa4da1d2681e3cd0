package worker

import (
	"context"
	"fmt"
	"time"

	"github.com/zkrecipes/zkrecipes/integration/chaos/internal/history"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/barrier"
)

func (a *actor) mark(step history.Step, path string, called history.Instant) {
	a.report(Report{Mark: &history.Mark{Step: step, Client: a.Client, Path: path, Called: called, At: history.Now()}})
}

func (a *actor) wait() bool {
	ctx, cancel := context.WithTimeout(context.Background(), a.upTo(2*beat))
	defer cancel()
	called := history.Now()
	if !a.ok(barrier.New(a.session, BarrierPath).Wait(ctx), context.DeadlineExceeded) {
		return false
	}
	a.mark(history.Passed, BarrierPath, called)
	return true
}

// gather uses each path for three beats. Nobody can tell when the node of a member
// that failed goes, so the model counts it for good, and only a new path starts clean.
func (a *actor) gather() bool {
	path := fmt.Sprintf("%s/double/%d", Root, history.Now()/(3*beat))
	ctx, cancel := context.WithTimeout(context.Background(), beat*3/4)
	defer cancel()
	time.Sleep(a.upTo(beat / 4))
	a.mark(history.Arrived, path, history.Now())
	m, err := barrier.NewDouble(a.session, path, history.Quorum).Enter(ctx)
	if !a.ok(err, context.DeadlineExceeded) {
		return false
	}
	t := a.track(member{m}, history.Hold{Path: path, Mode: history.Member})
	time.Sleep(beat/8 + a.upTo(beat/8))
	t.release()
	called := history.Now()
	if !a.ok(m.Leave(context.Background()), recipes.ErrLost) {
		return false
	}
	a.mark(history.Left, path, called)
	return true
}

// member has no lease to show, so it is valid until it was last seen to be.
type member struct{ *barrier.Member }

func (m member) Err() error { return m.Context().Err() }

func (m member) ValidUntil() time.Time {
	if now := time.Now(); m.Err() == nil {
		return now
	}
	return time.Time{}
}
