package recipes_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/rwlock"
	"github.com/zkrecipes/zkrecipes/session"
)

func ExamplePath() {
	fmt.Println(recipes.Path("/locks/user", "ann@example.com"))
	fmt.Println(recipes.Path("/locks/file", "../a b"))
	// Output:
	// /locks/user/ann@example.com
	// /locks/file/..%2Fa%20b
}

// A long reader yields as soon as a writer waits.
func ExampleHold_Contended() {
	ctx := context.Background()
	s, err := session.Open(ctx, os.Getenv("ZK_SERVERS"))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	index := rwlock.New(s, "/locks/index")
	read, err := index.RLock(ctx)
	if err != nil {
		log.Panic(err)
	}
	go func() {
		defer read.Unlock()
		select {
		case <-read.Contended():
			fmt.Println("yielding")
		case <-read.Revoked():
		case <-read.Context().Done():
		}
	}()

	fmt.Println(index.Do(ctx, func(context.Context, *recipes.Hold) error {
		fmt.Println("writing")
		return nil
	}))
	// Output:
	// yielding
	// writing
	// <nil>
}
