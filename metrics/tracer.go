package metrics

import (
	"context"
	"time"
)

// Tracer follows single calls, where a [Recorder] counts them. Its methods are called from many
// goroutines and must not block. ctx is the caller's, and recipe is as for a Recorder.
// Re-entry is not reported.
type Tracer interface {
	// Waited reports a finished attempt to acquire, with its error.
	Waited(ctx context.Context, recipe, path string, since time.Time, err error)
	// Holding reports a grant. It returns ctx or a context derived from it, whose values the work
	// under the hold will see. ended is called once: with nil on Unlock, or with why the hold ended before.
	Holding(ctx context.Context, recipe, path string, token int64) (_ context.Context, ended func(error))
}
