package znode_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/znode"
)

func Example() {
	ctx := context.Background()
	s, err := session.Open(ctx, os.Getenv("ZK_SERVERS"))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	h, err := mutex.New(s, "/locks/config").Lock(ctx)
	if err != nil {
		log.Panic(err)
	}
	write := func(mode string) error {
		return znode.Commit(ctx, s, znode.Held(h), znode.Set("/config/mode", []byte(mode)))
	}
	fmt.Println("the holder writes:", write("fast") == nil)
	if err := h.Unlock(); err != nil {
		log.Panic(err)
	}
	fmt.Println("a finished one cannot:", errors.Is(write("late"), recipes.ErrNotHeld))

	for mode, err := range znode.New(s, "/config/mode").Watch(ctx) {
		fmt.Println(string(mode.Data), err)
		break
	}
	// Output:
	// the holder writes: true
	// a finished one cannot: true
	// fast <nil>
}
