package worker

import (
	"context"
	"strconv"
	"time"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/recipes/once"
)

// Period is that of the once-per-tick job. Several calls fall into each.
const Period = beat / 2

// lead has the run's long holds, so it is where most faults find something to take away.
func (a *actor) lead() bool {
	path := Root + "/election-" + strconv.Itoa(a.index)
	return a.ok(leader.New(a.session, path).Run(context.Background(), func(ctx context.Context, term *leader.Term) error {
		record := exclusive(path)
		record.Token = term.Token()
		defer a.track(term, record).release()
		a.ok(term.Proclaim(ctx, []byte("leading")), recipes.ErrLost)
		// A leader that is cut off stays on, to find out whether it is told in time.
		for end := time.Now().Add(a.upTo(2 * Timeout)); ctx.Err() == nil && !a.shift.proving.Load(); a.work() {
			if time.Now().After(end) && a.session.Health() == nil {
				break
			}
		}
		return nil
	}))
}

func (a *actor) once() bool {
	const path = Root + "/job"
	if a.rand.IntN(2) == 0 {
		time.Sleep(a.upTo(beat)) // after the claimant has gone, when only the claim can refuse us
	}
	j := once.New(a.session, path, Period)
	return a.ok(j.Do(context.Background(), func(ctx context.Context, h *recipes.Hold) error {
		run, err := j.Last(ctx)
		if err != nil {
			return err
		}
		record := exclusive(path)
		record.Token, record.Tick = h.Token(), run.Tick.UnixNano()
		defer a.track(h, record).release()
		a.work()
		return nil
	}), once.ErrClaimed, recipes.ErrLost)
}
