package integration

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/metrics/tracing"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

// traced returns a client that makes spans, and a context with the span of its caller.
func (s *scene) traced() (context.Context, *client, *tracetest.SpanRecorder) {
	spans := tracetest.NewSpanRecorder()
	provider := sdk.NewTracerProvider(sdk.WithSpanProcessor(spans))
	ctx, _ := provider.Tracer("test").Start(s.ctx, "request")
	return ctx, s.client(session.WithTracer(tracing.New(provider))), spans
}

func TestAWaitAndAHoldAreSpansUnderTheCallers(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		ctx, b, spans := d.traced()
		d.b = b
		holder, waiter := d.contend(ctx)
		queued := time.Now()
		require.NoError(t, holder.Unlock())
		h := waiter.Succeeds(t)
		require.Len(t, spans.Ended(), 1)
		require.NoError(t, h.Unlock())

		require.Len(t, spans.Ended(), 2)
		wait, hold := spans.Ended()[0], spans.Ended()[1]
		require.Equal(t, []string{d.name + " wait", d.name + " hold"}, []string{wait.Name(), hold.Name()})
		require.WithinRange(t, queued, wait.StartTime(), wait.EndTime())
		require.Contains(t, wait.Attributes(), attribute.Bool("zkrecipes.acquired", true))
		require.Equal(t, hold.SpanContext(), trace.SpanContextFromContext(h.Context()))
		for _, span := range spans.Ended() {
			require.Equal(t, trace.SpanContextFromContext(ctx), span.Parent())
			require.Equal(t, codes.Unset, span.Status().Code)
		}
	})
}

func TestTheWorkUnderDoHasTheHoldsSpanAndStillEndsWithItsCaller(t *testing.T) {
	s := begin(t)
	ctx, a, spans := s.traced()
	ctx, cancel := context.WithCancelCause(ctx)
	var inside trace.SpanContext
	var token int64
	require.NoError(t, a.mutex().Do(ctx, func(ctx context.Context, h *recipes.Hold) error {
		inside, token = trace.SpanContextFromContext(ctx), h.Token()
		s.unlock(must(ctx, t, a.mutex().Lock)) // re-entry makes no span
		cancel(io.EOF)
		s.awaitEnd(ctx, io.EOF)
		return h.Err()
	}))
	require.Len(t, spans.Ended(), 2)
	hold := spans.Ended()[1]
	require.Equal(t, hold.SpanContext(), inside)
	require.ElementsMatch(t, []attribute.KeyValue{attribute.String("zkrecipes.path", s.path), attribute.Int64("zkrecipes.token", token)}, hold.Attributes())
}

func TestASpanFailsForALossOrADeadlineButNotForABusyLock(t *testing.T) {
	s := begin(t)
	ctx, a, spans := s.traced()
	h := must(ctx, t, a.mutex().Lock)
	refused(ctx, t, a.mutex().TryLock, recipes.ErrBusy)
	hurried, cancel := context.WithTimeout(ctx, time.Millisecond)
	defer cancel()
	late := refusal(hurried, t, a.mutex().Lock, context.DeadlineExceeded)
	s.delete(h.Node())
	testkit.Until(t, "the lost hold's span ends with no Unlock", func() bool { return len(spans.Ended()) == 4 })
	require.ErrorIs(t, h.Unlock(), recipes.ErrLost)

	var statuses []sdk.Status
	for _, span := range spans.Ended() {
		statuses = append(statuses, span.Status())
	}
	require.Equal(t, []sdk.Status{{}, {}, {Code: codes.Error, Description: late.Error()}, {Code: codes.Error, Description: h.Err().Error()}}, statuses)
	require.Contains(t, spans.Ended()[1].Attributes(), attribute.Bool("zkrecipes.acquired", false))
}
