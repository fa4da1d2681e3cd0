package queue

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/errs"
)

// throttles keeps an overloaded path serving, for calls that each cost the queue a step of
// their own. Served in order, every such call reaches the head just as its deadline comes, and
// wastes that step. So once a call has timed out, only a few of those with as little time go
// ahead together, and the one with the most time left is next. Nobody else is held up.
type throttles struct {
	mu     sync.Mutex
	byPath map[string]*throttle
}

// throttle is the calls with a deadline on one path. It is forgotten when there are none.
type throttle struct {
	running int
	limit   float64
	took    time.Duration // the last call that ended in time
	cut     time.Time     // when a timeout last lowered the limit
	// short is the most time that a call can have and be held up: twice that of the last to time out.
	short   time.Duration
	waiting []*ticket // the most time left is last
}

type ticket struct {
	deadline time.Time
	admitted chan struct{}
}

// passage is how a call fared behind the throttle.
type passage struct {
	called, admitted, deadline time.Time
	abreast                    int
	ended                      error // its context's
}

// throttled runs acquire when the path's throttle lets it.
func (e *Engine) throttled(ctx context.Context, req *Request, acquire func() (*Hold, error)) (*Hold, error) {
	deadline, bounded := ctx.Deadline()
	p := passage{deadline: deadline, abreast: req.Abreast}
	if e.strict && (p.abreast > 0 || req.excludesAll()) {
		p.abreast = 1
	}
	if !bounded || p.abreast == 0 || req.Try || e.Holds(ctx, req.Path) {
		return acquire()
	}
	p.called = time.Now()
	if err := e.throttles.enter(ctx, req.Path, deadline); err != nil {
		return nil, err
	}
	p.admitted = time.Now()
	h, err := acquire()
	if err != nil {
		p.ended = ctx.Err()
	}
	e.throttles.leave(req.Path, p)
	return h, err
}

// learn moves the limit to where calls take about two thirds of the time that they have.
func (th *throttle) learn(p passage) {
	took, budget := time.Since(p.admitted), p.deadline.Sub(p.called)
	used := float64(took) / float64(budget)
	if p.ended == nil {
		th.took = took
	}
	switch {
	case errors.Is(p.ended, context.DeadlineExceeded):
		th.short = 2 * budget
		// One that went in under an earlier limit, or with little time left, says nothing about this one.
		if th.cut.IsZero() {
			th.limit, th.cut = float64(p.abreast), time.Now()
		} else if p.admitted.After(th.cut) && used > 0.75 {
			th.limit, th.cut = max(1, th.limit*2/3), time.Now()
		}
	case p.ended != nil || p.admitted.Before(th.cut):
	case used > 0.75:
		th.limit = max(1, th.limit-1/th.limit)
	case len(th.waiting) == 0:
	case used < 0.3:
		th.limit++
	case used < 0.6:
		th.limit += 0.5 / th.limit
	}
}

// Overloaded reports whether calls are being held up on path.
func (e *Engine) Overloaded(path string) bool {
	e.throttles.mu.Lock()
	defer e.throttles.mu.Unlock()
	th := e.throttles.byPath[path]
	return th != nil && !th.cut.IsZero()
}

func (th *throttle) hasRoom() bool { return float64(th.running+1) <= th.limit }

func (ts *throttles) enter(ctx context.Context, path string, deadline time.Time) error {
	ts.mu.Lock()
	th := ts.byPath[path]
	if th == nil {
		th = &throttle{limit: math.Inf(1)}
		ts.byPath[path] = th
	}
	// Under a limit, calls go in only as others come out, so that those who can share a node start together.
	if th.cut.IsZero() || time.Until(deadline) > th.short {
		th.running++
		ts.mu.Unlock()
		return nil
	}
	own := &ticket{deadline, make(chan struct{})}
	place, _ := slices.BinarySearchFunc(th.waiting, deadline, func(t *ticket, d time.Time) int { return t.deadline.Compare(d) })
	th.waiting = slices.Insert(th.waiting, place, own)
	ts.mu.Unlock()

	select {
	case <-own.admitted:
		return nil
	case <-ctx.Done():
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	place = slices.Index(th.waiting, own)
	if place < 0 {
		return nil // admitted meanwhile, so it must leave like any other
	}
	th.waiting = slices.Delete(th.waiting, place, place+1)
	return errs.OfContext(ctx)
}

func (ts *throttles) leave(path string, p passage) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	th := ts.byPath[path]
	th.learn(p)
	for th.running--; th.hasRoom() && len(th.waiting) > 0; th.running++ {
		last := len(th.waiting) - 1
		if th.running > 0 && time.Until(th.waiting[last].deadline) < th.took {
			break // it would only waste its step
		}
		close(th.waiting[last].admitted)
		th.waiting = slices.Delete(th.waiting, last, last+1)
	}
	if th.running == 0 {
		delete(ts.byPath, path)
	}
}
