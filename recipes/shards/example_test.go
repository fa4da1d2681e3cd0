package shards_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/shards"
	"github.com/zkrecipes/zkrecipes/session"
)

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	s, err := session.Open(ctx, os.Getenv("ZK_SERVERS"))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	owned := make(chan int)
	go func() {
		for range 3 { // alone, this instance gets them all
			fmt.Println("working shard", <-owned)
		}
		stop()
	}()

	err = shards.New(s, "/shards/mail", 3).Run(ctx, func(ctx context.Context, shard int, _ *recipes.Hold) error {
		owned <- shard
		<-ctx.Done() // a real function works until then
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		log.Panic(err)
	}
	// Unordered output:
	// working shard 0
	// working shard 1
	// working shard 2
}
