package inspect

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/once"
	"github.com/zkrecipes/zkrecipes/session"
)

// Read returns the state of a path. One that does not exist is a free lock.
func Read(ctx context.Context, s *session.Session, path string) (Status, error) {
	path, err := zpath.Clean(path)
	if err != nil {
		return Status{}, err
	}
	return read(ctx, s, func(r *reader) (Status, error) { return r.status(path, nil) })
}

// status takes the owners of those that were waiting from an earlier queue.
func (r *reader) status(path string, earlier []Entry) (Status, error) {
	l, err := r.survey(path)
	if err != nil {
		return Status{}, err
	}
	known := make(map[string]Owner, len(l.contenders))
	for _, e := range earlier {
		known[e.Node] = e.Owner
	}
	if len(earlier) > 0 { // a holder's data can change
		for _, e := range (Status{Queue: l.entries()}).Holders() {
			delete(known, e.Node)
		}
	}
	entries, err := r.entries(path, &l, known, whole)
	if err != nil {
		return Status{}, err
	}
	status, err := r.describe(path, l, entries)
	status.Naming = namingFor(entries)
	return status, err
}

func whole(entries []Entry) []Entry { return entries }

func byArrival(a, b Entry) int { return cmp.Compare(a.Token, b.Token) }

func namingFor(entries []Entry) recipes.Naming {
	for _, e := range entries {
		c, _ := order.Parse(e.Node)
		if c.IsKazoos() {
			return recipes.KazooNames
		} else if c.Marker == order.Latch && e.Session != 0 && e.PID == 0 { // ours always give their pid
			return recipes.LatchNames
		}
	}
	return ""
}

func (r *reader) describe(path string, l layout, entries []Entry) (Status, error) {
	status := Status{Path: path, Kind: l.kind(), Queue: entries, Capacity: l.capacity(), SetBy: l.setBy}
	if status.Kind == Group { // whose names say nothing of who came first
		slices.SortStableFunc(entries, byArrival)
	}
	if l.shards != nil {
		status.Shards = l.shards.describe(entries)
	}
	if !l.claim {
		return status, nil
	}
	run, err := once.New(r.session, path, time.Hour).Last(r.ctx) // the period plays no part
	if err == nil {
		status.LastRun = &run
	}
	return status, ignore(err, once.ErrNeverRun)
}
