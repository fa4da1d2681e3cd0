package semaphore_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/semaphore"
	"github.com/zkrecipes/zkrecipes/session"
)

func Example() {
	ctx := context.Background()
	s, err := session.Open(ctx, os.Getenv("ZK_SERVERS"))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	gpus := semaphore.New(s, "/semaphores/gpus", 4)
	three, err := gpus.Acquire(ctx, 3)
	if err != nil {
		log.Panic(err)
	}
	defer three.Unlock()

	_, err = gpus.TryAcquire(ctx, 2)
	fmt.Println("two more are too many:", errors.Is(err, recipes.ErrBusy))
	// Output: two more are too many: true
}
