package group_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/group"
	"github.com/zkrecipes/zkrecipes/session"
)

func Example() {
	ctx := context.Background()
	s, err := session.Open(ctx, os.Getenv("ZK_SERVERS"), session.WithID("web-1"))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	web := group.New(s, "/services/web", recipes.WithData([]byte("10.0.0.7:8080")))
	member, err := web.Join(ctx)
	if err != nil {
		log.Panic(err)
	}
	for members, err := range web.Watch(ctx) {
		if err != nil {
			log.Panic(err)
		}
		if len(members) == 0 {
			fmt.Println("nobody is left")
			break
		}
		fmt.Printf("%s is at %s\n", members[0].ID, members[0].Data)
		if err := member.Leave(); err != nil {
			log.Panic(err)
		}
	}
	// Output:
	// web-1 is at 10.0.0.7:8080
	// nobody is left
}
