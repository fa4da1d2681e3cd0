package queue

import (
	"context"
	"errors"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/metrics"
)

// measure reports a wait and, if it gave a hold, what becomes of that. A step of
// a larger recipe has no label and is not reported.
func (e *Engine) measure(recipe string, started time.Time, h *Hold) {
	if _, off := e.metrics.(metrics.Nop); off || recipe == "" {
		return
	}
	granted := time.Now()
	e.metrics.Waited(recipe, granted.Sub(started), h != nil)
	if h == nil {
		return
	}
	context.AfterFunc(h.scope.Context, func() {
		if errors.Is(h.Err(), errs.ErrLost) {
			e.metrics.Lost(recipe)
		}
	})
	h.extras().unlocked = func() { e.metrics.Held(recipe, time.Since(granted)) }
}
