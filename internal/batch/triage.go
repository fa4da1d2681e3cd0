package batch

import (
	"context"
	"slices"
	"time"
)

// Sender is the caller behind a Write.
type Sender interface {
	// Deadline is when the caller will give up, if the write starts its call. Otherwise it is zero.
	Deadline() time.Time
	// Sending is called just before each time that the write is sent. An error fails the write instead.
	Sending() error
}

// StartOf is the Sender of a write that starts the call with this context.
func StartOf(ctx context.Context) Sender {
	deadline, _ := ctx.Deadline()
	return start(deadline)
}

type start time.Time

func (s start) Deadline() time.Time { return time.Time(s) }
func (start) Sending() error        { return nil }

const (
	leastStarts, mostStarts = 4, 4096
	// A call may take about this many steps, each as slow as a batch.
	steps = 20
)

// intake keeps a saturated session finishing calls. If all that are offered started, each of their
// steps would be so slow that all timed out. So it limits how many with a deadline start in one batch.
type intake struct {
	starts  int
	fastest time.Duration // the duration of a batch when the session is not overloaded
}

// learn lowers the limit after a batch that was too slow for the calls that it started, and else raises it.
func (in *intake) learn(batch load, took time.Duration, backlogged bool) {
	// A batch that is slow at the lowest limit shows that the round trip itself has grown.
	isAtLowestLimit := in.starts == leastStarts && batch.starts > 0 && !backlogged
	if in.fastest == 0 || took < in.fastest || isAtLowestLimit {
		in.fastest = took
	}
	switch {
	case batch.starts == 0:
	case backlogged || took > 2*in.fastest+batch.timeLeft/steps:
		in.starts = max(leastStarts, batch.starts*2/3)
	default:
		in.starts = min(mostStarts, in.starts+in.starts/8+1)
	}
}

// triage drops the writes that were withdrawn. If the rest are more than one batch, calls that are under way go
// first, and then those with the most time left: in order of arrival, each would start just as its caller gives up.
func (b *Batcher) triage(room int) {
	b.dropWithdrawn()
	starts := b.intake.starts
	for _, c := range b.waiting {
		if c.Sender != nil {
			c.deadline = c.Sender.Deadline()
		}
		if !c.deadline.IsZero() {
			starts--
		}
		room -= c.size
	}
	if room >= 0 && starts >= 0 {
		return
	}
	slices.SortStableFunc(b.waiting, func(x, y *call) int {
		if x.deadline.IsZero() || y.deadline.IsZero() {
			return x.deadline.Compare(y.deadline)
		}
		return y.deadline.Compare(x.deadline)
	})
}

func (b *Batcher) dropWithdrawn() {
	b.waiting, b.quit = slices.DeleteFunc(b.waiting, func(c *call) bool { return c.ctx.Err() != nil }), 0
}
