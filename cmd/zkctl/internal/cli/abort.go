package cli

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// abortOnSignal lets a signal cancel the wait for a lock, so that the node leaves the
// queue at once instead of when its session expires. endWait stops that, and returns
// the exit that a signal so far calls for.
func abortOnSignal(ctx context.Context) (_ context.Context, endWait func() error) {
	ctx, cancel := context.WithCancelCause(ctx)
	signals := make(chan os.Signal, 1)
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM} {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	var listening sync.WaitGroup
	listening.Go(func() {
		if sig, ok := (<-signals).(syscall.Signal); ok {
			cancel(quietExit{code: exitSignal + int(sig), interrupted: sig == syscall.SIGINT})
		}
	})
	return ctx, sync.OnceValue(func() error {
		signal.Stop(signals)
		close(signals)
		listening.Wait()
		return context.Cause(ctx)
	})
}
