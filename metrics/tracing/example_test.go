package tracing_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/zkrecipes/zkrecipes/metrics/tracing"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/session"
)

func Example() {
	spans := tracetest.NewSpanRecorder() // a service has an exporter here
	provider := trace.NewTracerProvider(trace.WithSpanProcessor(spans))

	ctx := context.Background()
	s, err := session.Open(ctx, os.Getenv("ZK_SERVERS"), session.WithTracer(tracing.New(provider)))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	err = mutex.New(s, "/locks/a").Do(ctx, func(ctx context.Context, _ *recipes.Hold) error {
		_, span := provider.Tracer("shop").Start(ctx, "charge")
		span.End()
		return nil
	})
	if err != nil {
		log.Panic(err)
	}
	for _, span := range spans.Ended() {
		fmt.Println(span.Name())
	}
	// Output:
	// mutex wait
	// charge
	// mutex hold
}
