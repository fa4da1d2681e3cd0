package inspect

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/clock"
	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
	"github.com/zkrecipes/zkrecipes/session"
)

// Cycle is a ring of waits. The holder of each step is held up by the waiter of
// the next, and that of the last by the waiter of the first.
type Cycle struct {
	Steps []Step
	// Suspected means that some holder and the next waiter only share a session. They may be
	// unrelated goroutines or threads, and then the holder will finish by itself.
	Suspected bool
}

// Step is one wait of a [Cycle]. Releasing the node of any step's holder breaks the cycle.
type Step struct {
	Path           string
	Waiter, Holder Entry
}

// Deadlocks is what [FindDeadlocks] found.
type Deadlocks struct {
	// Cycles has the certain ones first. Where several cross at a path, some may show only once another is broken.
	Cycles []Cycle
	// Denied are the paths that an ACL kept FindDeadlocks from looking into.
	Denied []string
}

// FindDeadlocks finds the cycles of who waits for whom among the locks, jobs and semaphores at
// or under prefix. It follows sessions, so it covers other libraries' nodes, and it follows one
// zkctl lock inside another. A semaphore counts only if all its holders are stuck.
//
// A cycle must be there, with the same nodes, on two looks. progress is as for [List].
func FindDeadlocks(ctx context.Context, s *session.Session, prefix string, progress func()) (Deadlocks, error) {
	prefix, err := zpath.CleanPrefix(prefix)
	if err != nil {
		return Deadlocks{}, err
	}
	return read(ctx, s, func(r *reader) (Deadlocks, error) {
		first, denied, err := walk(r, prefix, progress, r.contended)
		if err != nil {
			return Deadlocks{}, err
		}
		slices.SortFunc(first, func(a, b Status) int { return strings.Compare(a.Path, b.Path) })
		stuck := stuckWaits(first)
		clock.Sleep(r.ctx, timeToSettle(cyclesOf(stuck), time.Now()))
		if len(stuck) > 0 { // a server that lags would only show the first look again
			if err := r.conn.Sync(r.ctx); err != nil {
				return Deadlocks{}, err
			}
		}
		second, err := r.lookAgain(stuck)
		return Deadlocks{Cycles: cyclesOf(stuckWaits(second)), Denied: denied}, err
	})
}

// contended is nil unless someone waits for a holder, so most paths cost only their listing.
// A barrier has no holder to wait for, and the shards of an instance do not wait for each other.
func (r *reader) contended(path string, l layout) (*Status, error) {
	kind := l.kind()
	if kind != Lock && kind != Job && kind != Semaphore || !slices.ContainsFunc(l.entries(), waits) {
		return nil, nil
	}
	l.group = nil
	entries, err := r.entries(path, &l, map[string]Owner{}, whole)
	return &Status{Path: path, Kind: kind, Queue: entries}, err
}

// settling is how old a suspected cycle must be. A busy process forms such cycles all the time, and leaves them.
const settling = 500 * time.Millisecond

func timeToSettle(cycles []Cycle, now time.Time) (left time.Duration) {
	for _, c := range cycles {
		for _, step := range c.Steps {
			if c.Suspected {
				left = max(left, settling-now.Sub(step.Waiter.Since), settling-now.Sub(step.Holder.Since))
			}
		}
	}
	return min(left, settling) // the ensemble's clock may be ahead
}

// lookAgain returns the paths of these waits with only the nodes that are still as they were.
// A look takes time, but what both looks have seen was all there at once, between them.
func (r *reader) lookAgain(stuck []wait) ([]Status, error) {
	var paths []*Status
	for _, w := range stuck {
		paths = append(paths, w.at)
	}
	return gather(r.ctx, slices.Compact(paths), func(before *Status) (Status, error) {
		l, err := r.survey(before.Path)
		states := map[string]State{}
		for _, e := range l.entries() {
			states[e.Node] = e.State
		}
		after := *before
		after.Queue = slices.DeleteFunc(slices.Clone(before.Queue), func(e Entry) bool { return states[e.Node] != e.State })
		if after.Kind == Semaphore && len(after.Holders()) < len(before.Holders()) { // it is moving
			after.Queue = nil
		}
		return after, ignore(err, errs.ErrPermission)
	})
}
