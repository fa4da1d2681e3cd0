package rwlock_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/rwlock"
	"github.com/zkrecipes/zkrecipes/session"
)

func Example_downgrade() {
	ctx := context.Background()
	s, err := session.Open(ctx, os.Getenv("ZK_SERVERS"))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	prices := rwlock.New(s, "/locks/prices")
	write, err := prices.Lock(ctx)
	if err != nil {
		log.Panic(err)
	}
	read, err := prices.RLock(write.Context())
	if err != nil {
		log.Panic(err)
	}
	defer read.Unlock()
	if err := write.Unlock(); err != nil {
		log.Panic(err)
	}

	_, err = prices.TryLock(ctx)
	fmt.Println("writers wait:", errors.Is(err, recipes.ErrBusy))
	err = prices.RDo(ctx, func(context.Context, *recipes.Hold) error { return nil })
	fmt.Println("readers get in:", err == nil)
	// Output:
	// writers wait: true
	// readers get in: true
}
