package barrier_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"sync"

	"github.com/zkrecipes/zkrecipes/recipes/barrier"
	"github.com/zkrecipes/zkrecipes/session"
)

func ExampleBarrier() {
	ctx := context.Background()
	s, err := session.Open(ctx, os.Getenv("ZK_SERVERS"))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	migration := barrier.New(s, "/barriers/migration")
	if err := migration.Set(ctx); err != nil {
		log.Panic(err)
	}
	waited := make(chan error)
	go func() { waited <- migration.Wait(ctx) }()

	fmt.Println("migrated:", migration.Remove(ctx))
	fmt.Println("serving:", <-waited)
	// Output:
	// migrated: <nil>
	// serving: <nil>
}

func ExampleDouble() {
	ctx := context.Background()
	s, err := session.Open(ctx, os.Getenv("ZK_SERVERS"))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	phase := barrier.NewDouble(s, "/barriers/phase", 2)
	var workers sync.WaitGroup
	for range 2 {
		workers.Go(func() {
			member, err := phase.Enter(ctx)
			if err != nil {
				log.Panic(err)
			}
			fmt.Println("working")
			fmt.Println("all done:", member.Leave(ctx))
		})
	}
	workers.Wait()
	// Output:
	// working
	// working
	// all done: <nil>
	// all done: <nil>
}
