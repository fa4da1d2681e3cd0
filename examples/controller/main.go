// Controller runs on many hosts, of which one works at a time. On SIGTERM the leader
// finishes its current step before it hands over.
//
//	ZK_SERVERS=127.0.0.1:2181 go run ./examples/controller
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/session"
)

func main() {
	err := run(os.Getenv("ZK_SERVERS"), func(ctx context.Context) error {
		log.Print("reconciling")
		select {
		case <-time.After(time.Second):
			log.Print("reconciled")
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	})
	if err != nil && !errors.Is(err, context.Canceled) {
		log.Fatal(err)
	}
}

func run(servers string, step func(context.Context) error) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	s, err := session.Open(ctx, servers)
	if err != nil {
		return err
	}
	defer s.Close()
	return leader.New(s, "/elections/controller").Run(ctx, func(ctx context.Context, term *leader.Term) error {
		for ctx.Err() == nil {
			// A signal ends ctx, and so the loop. Only the loss of the term ends a step.
			if err := step(term.Context()); err != nil {
				return err
			}
		}
		return nil
	})
}
