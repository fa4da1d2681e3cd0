package inspect

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/zpath"
	"github.com/zkrecipes/zkrecipes/session"
)

// Summary is a [Status] whose Queue, from [List], has only the holders.
type Summary struct {
	Status
	// Waiters counts the nodes that wait.
	Waiters int
	// WaitingSince is when the first of them arrived, by the ensemble's clock.
	WaitingSince time.Time
}

// Listing is what [List] found.
type Listing struct {
	// Locks are the paths in use, sorted.
	Locks []Summary
	// Denied are the paths that an ACL kept List from looking into.
	Denied []string
}

// List finds every lock, job, semaphore, barrier, group and set of shards in use at or under prefix.
//
// If progress is not nil, it is called after each path that was looked at, from
// many goroutines at once.
func List(ctx context.Context, s *session.Session, prefix string, progress func()) (Listing, error) {
	found, err := list(ctx, s, prefix, progress, front)
	for i, l := range found.Locks {
		found.Locks[i].Queue = l.Holders()
	}
	return found, err
}

// ListAll is [List] with those who wait in each Queue too, at the cost of reading their nodes.
func ListAll(ctx context.Context, s *session.Session, prefix string, progress func()) (Listing, error) {
	return list(ctx, s, prefix, progress, whole)
}

func list(ctx context.Context, s *session.Session, prefix string, progress func(), pick func([]Entry) []Entry) (Listing, error) {
	prefix, err := zpath.CleanPrefix(prefix)
	if err != nil {
		return Listing{}, err
	}
	return read(ctx, s, func(r *reader) (found Listing, err error) {
		found.Locks, found.Denied, err = walk(r, prefix, progress, func(path string, l layout) (*Summary, error) {
			return r.summary(path, l, pick)
		})
		slices.SortFunc(found.Locks, func(a, b Summary) int { return strings.Compare(a.Path, b.Path) })
		return found, err
	})
}

// summary is nil for a path that is not in use.
func (r *reader) summary(path string, l layout, pick func([]Entry) []Entry) (*Summary, error) {
	if l.shards != nil { // each shard has a first waiter of its own
		pick = whole
	}
	entries, err := r.entries(path, &l, map[string]Owner{}, pick)
	if err != nil || len(entries) == 0 && l.kind() == Lock || l.kind() == Ephemeral && l.setBy.PID == 0 {
		return nil, err
	}
	status, err := r.describe(path, l, entries)
	summary := Summary{Status: status}
	for _, e := range entries {
		if !waits(e) {
			continue
		}
		summary.Waiters++
		if summary.Waiters == 1 || !e.Since.IsZero() && e.Since.Before(summary.WaitingSince) {
			summary.WaitingSince = e.Since
		}
	}
	return &summary, err
}

// front is the holders and the first waiter, which is all that a summary needs.
func front(entries []Entry) []Entry {
	first := slices.IndexFunc(entries, waits)
	if first < 0 {
		return entries
	}
	return append(Status{Queue: entries}.Holders(), entries[first])
}

func waits(e Entry) bool { return e.State == Waiting }
