package main

import (
	"context"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/bench/internal/report"
)

// part is one table of a suite. The -workloads flag selects it by name.
type part struct {
	name    string
	measure func(context.Context, settings) (*report.Table, error)
}

func runParts(ctx context.Context, set settings, all ...part) error {
	parts, err := pick(set.workloads, all, func(p part) string { return p.name })
	if err != nil {
		return err
	}
	for _, p := range parts {
		log.Print(p.name)
		table, err := p.measure(ctx, set)
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		fmt.Println(table)
	}
	return nil
}

// await polls until done says yes, for a minute at most.
func await(ctx context.Context, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for ctx.Err() == nil {
		if ok, err := done(); ok || err != nil {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
	return context.Cause(ctx)
}

// each calls do for 0 to n-1, from as many goroutines as the keys workload has.
func each(n int, do func(i int) error) error {
	var next atomic.Int64
	var group errgroup.Group
	for range keys.Crowd() {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if err := do(i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
