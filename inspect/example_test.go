package inspect_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/session"
)

func Example() {
	ctx := context.Background()
	s, err := session.Open(ctx, os.Getenv("ZK_SERVERS"), session.WithID("alice"))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	hold, err := mutex.New(s, "/locks/deploy").Lock(ctx)
	if err != nil {
		log.Panic(err)
	}
	defer hold.Unlock()

	status, err := inspect.Read(ctx, s, "/locks/deploy")
	if err != nil {
		log.Panic(err)
	}
	for _, e := range status.Queue {
		fmt.Println(e.ID, "is", e.State, "with its token:", e.Token == hold.Token())
	}
	// Output: alice is holding with its token: true
}
