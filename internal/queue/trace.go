package queue

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/errs"
)

// span is a hold as the tracer knows it.
type span struct {
	values context.Context // the caller's and the tracer's
	end    func()
}

// trace tells the tracer of a wait, and of the hold that it gave, if any.
func (e *Engine) trace(ctx context.Context, req *Request, started time.Time, h *Hold, err error) {
	if e.tracer == nil || req.Recipe == "" {
		return
	}
	e.tracer.Waited(ctx, req.Recipe, req.Path, started, err)
	if h == nil {
		return
	}
	values, ended := e.tracer.Holding(ctx, req.Recipe, req.Path, h.Token())
	end := sync.OnceFunc(func() {
		cause := h.Err()
		if errors.Is(cause, errs.ErrNotHeld) {
			cause = nil
		}
		ended(cause)
	})
	h.extras().span = &span{context.WithoutCancel(values), end}
	context.AfterFunc(h.scope.Context, end) // a lost hold may never be unlocked
}

// endSpan ends the span before Unlock returns, since the program may then flush its traces and exit.
func (h *Hold) endSpan() {
	if x := h.extra.Load(); x != nil && x.span != nil {
		x.span.end()
	}
}

// spanValue lets the work under h find its span.
func (h *Hold) spanValue(key any) any {
	if x := h.extra.Load(); x != nil && x.span != nil {
		return x.span.values.Value(key)
	}
	return nil
}
