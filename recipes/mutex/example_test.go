package mutex_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/session"
)

func Example() {
	ctx := context.Background()
	s, err := session.Open(ctx, os.Getenv("ZK_SERVERS"))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	order := mutex.New(s, recipes.Path("/locks/order", "1042"), recipes.WithMaxWait(2*time.Second))
	err = order.Do(ctx, func(held context.Context, outer *recipes.Hold) error {
		_, err := order.TryLock(ctx)
		fmt.Println("another caller finds it busy:", errors.Is(err, recipes.ErrBusy))

		return order.Do(held, func(_ context.Context, inner *recipes.Hold) error {
			fmt.Println("the holder re-enters:", inner.Token() == outer.Token())
			return nil
		})
	})
	if err != nil {
		log.Panic(err)
	}
	// Output:
	// another caller finds it busy: true
	// the holder re-enters: true
}
