package queue

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
)

// outcome is the result of a request that runs in the background.
type outcome struct {
	done chan struct{}
	err  error
}

func newOutcome() *outcome { return &outcome{done: make(chan struct{})} }

func (o *outcome) finish(err error) {
	o.err = err
	close(o.done)
}

// linger lets a call return with the nodes that it gave up gone, so that they are not counted
// by whatever its caller does next.
func linger(ctx context.Context, zk *supervisor.ZKSession, releases ...*outcome) {
	if len(releases) == 0 {
		return
	}
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), supervisor.Lingering)
		defer cancel()
	}
	_ = await(ctx, zk, releases...) // the call has a result of its own to report
}

// await waits at most T/10 for releases, and returns the first failure. One that
// takes longer goes on, and a session that ends takes its nodes along, so neither is one.
func await(ctx context.Context, zk *supervisor.ZKSession, releases ...*outcome) (err error) {
	patience := time.NewTimer(zk.Timeout().Grace())
	defer patience.Stop()
	for _, release := range releases {
		select {
		case <-release.done:
			if !errors.Is(release.err, errs.ErrExpired) && !errors.Is(release.err, errs.ErrClosed) {
				err = cmp.Or(err, release.err)
			}
		case <-patience.C:
			return err
		case <-ctx.Done():
			return err
		}
	}
	return err
}
