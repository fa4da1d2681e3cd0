package multilock_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/multilock"
	"github.com/zkrecipes/zkrecipes/session"
)

func Example() {
	ctx := context.Background()
	s, err := session.Open(ctx, os.Getenv("ZK_SERVERS"))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	from, to := recipes.Path("/locks/account", "B"), recipes.Path("/locks/account", "A")
	transfer := multilock.New(s, []multilock.Member{
		multilock.Exclusive(from), multilock.Exclusive(to), multilock.Shared("/locks/rates"),
	})
	err = transfer.Do(ctx, func(_ context.Context, h *multilock.Hold) error {
		fmt.Println("each account has a token:", h.Token(to) > 0, h.Token(from) > 0)
		return nil
	})
	if err != nil {
		log.Panic(err)
	}
	// Output: each account has a token: true true
}
