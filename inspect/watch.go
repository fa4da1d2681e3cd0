package inspect

import (
	"context"
	"iter"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
	"github.com/zkrecipes/zkrecipes/session"
)

// Watch yields the state of a path and then each change.
// A slow reader skips to the latest, so a very short hold can pass unseen.
// Revocation of a waiter shows once it holds.
//
// It yields recipes.ErrUnavailable in a long outage, and goes on. It stops after any
// other error, and without one when ctx ends.
func Watch(ctx context.Context, s *session.Session, path string) iter.Seq2[Status, error] {
	return func(yield func(Status, error) bool) {
		path, err := zpath.Clean(path)
		if err != nil {
			yield(Status{}, err)
			return
		}
		var last atomic.Pointer[Status] // a look that an outage has left behind may still read it
		last.Store(new(Status))
		look := func(ctx context.Context, zk *supervisor.ZKSession) (Status, []<-chan struct{}, error) {
			r, err := newReader(ctx, s, zk)
			if err != nil {
				return Status{}, nil, err
			}
			r.watching = true
			status, err := r.status(path, last.Load().Queue)
			return status, r.changes, err
		}
		same := func(a, b Status) bool { return reflect.DeepEqual(a, b) }
		for status, err := range supervisor.Observe(ctx, (*queue.Engine)(s).Supervisor(), look, same) {
			last.Store(&status)
			if !yield(status.clone(), err) {
				return
			}
		}
	}
}

// clone gives a caller what it may change, while Watch goes on comparing the original.
func (s Status) clone() Status {
	s.Queue = slices.Clone(s.Queue)
	if s.SetBy != nil {
		s.SetBy = new(*s.SetBy)
	}
	if s.LastRun != nil {
		s.LastRun = new(*s.LastRun)
	}
	if s.Shards != nil {
		s.Shards = s.Shards.clone()
	}
	return s
}
