package leader_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/session"
)

func Example() {
	ctx := context.Background()
	s, err := session.Open(ctx, os.Getenv("ZK_SERVERS"), session.WithID("web-1"))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	election := leader.New(s, "/elections/scheduler")
	err = election.Run(ctx, func(ctx context.Context, term *leader.Term) error {
		if err := term.Proclaim(ctx, []byte("web-1:8080")); err != nil {
			return err
		}
		info, err := election.Leader(ctx)
		fmt.Printf("%s leads at %s\n", info.ID, info.Data)
		return err // a real leader works until ctx ends
	})
	if err != nil {
		log.Panic(err)
	}
	// Output: web-1 leads at web-1:8080
}
