package redisfence_test

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/zkrecipes/zkrecipes/fence/redisfence"
)

func ExampleFence_Do() {
	ctx := context.Background()
	f := redisfence.New(redis.NewClient(&redis.Options{Addr: "localhost:6379"}), "{stock}:fence")

	// The tokens are the Token() of two holds, the later one first.
	fmt.Println(f.Do(ctx, 512, "SET", "{stock}:count", 7).Err()) // passes
	fmt.Println(f.Do(ctx, 256, "SET", "{stock}:count", 9).Err()) // refused with fence.ErrStale
}

func ExampleFence_Run() {
	sell := redisfence.NewScript(`
		redis.call('RPUSH', KEYS[2], ARGV[1])
		return redis.call('DECR', KEYS[1])`)

	f := redisfence.New(redis.NewClient(&redis.Options{Addr: "localhost:6379"}), "{stock}:fence")
	left, err := f.Run(context.Background(), 512, sell, []string{"{stock}:count", "{stock}:buyers"}, "ada").Int()
	fmt.Println(left, err)
}
