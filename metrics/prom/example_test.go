package prom_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/zkrecipes/zkrecipes/metrics/prom"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/session"
)

func Example() {
	recorder, registry := prom.New(), prometheus.NewRegistry()
	registry.MustRegister(recorder)

	ctx := context.Background()
	s, err := session.Open(ctx, os.Getenv("ZK_SERVERS"), session.WithMetrics(recorder))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	if err := mutex.New(s, "/locks/a").Do(ctx, func(context.Context, *recipes.Hold) error { return nil }); err != nil {
		log.Panic(err)
	}

	families, err := registry.Gather()
	if err != nil {
		log.Panic(err)
	}
	for _, family := range families {
		fmt.Println(family.GetName())
	}
	// Output:
	// zkrecipes_batch_size
	// zkrecipes_hold_seconds
	// zkrecipes_lease_left_seconds
	// zkrecipes_wait_seconds
}
