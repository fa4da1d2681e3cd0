// Package tracing reports a session's waits and holds as OpenTelemetry spans.
//
// A call for a mutex gives the spans "mutex wait" and "mutex hold", both children of the span in the
// caller's context. Spans that start under the hold's context are children of the hold's.
package tracing

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/metrics"
)

const (
	pathKey     = attribute.Key("zkrecipes.path")
	acquiredKey = attribute.Key("zkrecipes.acquired")
	tokenKey    = attribute.Key("zkrecipes.token")
)

type tracer struct{ spans trace.Tracer }

// New returns a tracer for session.WithTracer. The global provider is otel.GetTracerProvider().
// A nil provider traces nothing.
func New(provider trace.TracerProvider) metrics.Tracer {
	if provider == nil {
		return nil
	}
	return tracer{provider.Tracer("github.com/zkrecipes/zkrecipes")}
}

func (t tracer) Waited(ctx context.Context, recipe, path string, since time.Time, err error) {
	_, span := t.spans.Start(ctx, recipe+" wait", trace.WithTimestamp(since),
		trace.WithAttributes(pathKey.String(path), acquiredKey.Bool(err == nil)))
	if errors.Is(err, errs.ErrBusy) && !errors.Is(err, errs.ErrUnavailable) {
		err = nil // a busy lock is an answer, and no failure
	}
	end(span, err)
}

func (t tracer) Holding(ctx context.Context, recipe, path string, token int64) (context.Context, func(error)) {
	ctx, span := t.spans.Start(ctx, recipe+" hold", trace.WithAttributes(pathKey.String(path), tokenKey.Int64(token)))
	return ctx, func(err error) { end(span, err) }
}

func end(span trace.Span, err error) {
	if err != nil {
		span.SetStatus(codes.Error, err.Error())
	}
	span.End()
}
