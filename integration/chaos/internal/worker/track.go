package worker

import (
	"cmp"
	"context"
	"time"

	"github.com/zkrecipes/zkrecipes/integration/chaos/internal/history"
)

// lease is what the holds of all recipes have in common.
type lease interface {
	Context() context.Context
	Err() error
	ValidUntil() time.Time
}

// lingering is how long a loser keeps its node. If it unlocked at once, a rival's
// grant would show how fast the link healed, and not how early the warning came.
const lingering = Timeout * 3 / 4

// A tracker reports one hold, from its grant until it is about to be unlocked.
type tracker struct {
	*worker
	owner      int64
	lease      lease
	record     history.Hold
	stop, done chan struct{}
}

// track starts to report a hold that has just been granted.
func (a *actor) track(l lease, h history.Hold) *tracker {
	h.ID, h.Client, h.Job = a.ids.Add(1), a.Client, a.job.name
	h.Owner = cmp.Or(h.Owner, h.ID)
	// In this order: a hold that is still good afterwards is of that session and instant.
	h.Session, h.Granted = int(a.sessions.Load()), history.Now()
	t := &tracker{a.worker, h.Owner, l, h, make(chan struct{}), make(chan struct{})}
	if l.Err() != nil {
		close(t.done)
		return t
	}
	t.look()
	go t.follow()
	return t
}

func (t *tracker) follow() {
	defer close(t.done)
	ticker := time.NewTicker(Timeout / 30)
	defer ticker.Stop()
	for t.record.Told == 0 {
		select {
		case <-ticker.C:
		case <-t.lease.Context().Done():
		case <-t.stop:
			return
		}
		t.look()
	}
}

// look reports the hold if its lease has moved or it has been lost.
func (t *tracker) look() {
	before := t.record
	if t.record.Told == 0 && t.lease.Err() != nil {
		t.record.Told = history.Now()
	}
	t.record.Until = max(t.record.Until, history.At(t.lease.ValidUntil()))
	if t.record.Told != before.Told || t.record.Until-before.Until > time.Millisecond {
		t.report(Report{Hold: &t.record})
	}
}

// release reports the end of the hold, which the caller unlocks next.
func (t *tracker) release() {
	close(t.stop)
	<-t.done
	if t.record.Until == 0 {
		return // lost before it could be used
	}
	if t.look(); t.record.Told != 0 {
		time.Sleep(t.record.Told + lingering - history.Now())
	}
	t.record.Released = history.Now()
	t.report(Report{Hold: &t.record})
}
