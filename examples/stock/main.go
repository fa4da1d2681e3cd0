// Stock shows why a lock needs a fence. Buyers in three processes sell down a
// stock count in Redis under one mutex, and one of them is paused past its
// session between reading the count and writing it. Without the fence the shop
// oversells. With it the late write is refused.
//
// It starts its own ZooKeeper and Redis:
//
//	go run ./examples/stock
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/zkrecipes/zkrecipes/integration/testserver"
	"github.com/zkrecipes/zkrecipes/zktest"
)

func main() {
	run := compare
	if isBuyer() {
		run = runBuyer
	}
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// compare holds the same sale without the fence and with it.
func compare(ctx context.Context) (err error) {
	ensemble, err := zktest.Launch(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ensemble.Close()) }()
	redis, err := testserver.Redis(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, redis.Close()) }()

	for _, fenced := range []bool{false, true} {
		result, err := sale{ZooKeeper: ensemble.ConnectString(), Redis: redis.Addr(), Fenced: fenced}.run(ctx)
		if err != nil {
			return err
		}
		fmt.Printf("fenced=%-5t  in stock: %d  sold: %2d  late writes refused: %d\n", fenced, stock, result.sold, result.refused)
	}
	return nil
}
