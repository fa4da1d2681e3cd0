package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/zkrecipes/zkrecipes/fence"
	"github.com/zkrecipes/zkrecipes/fence/redisfence"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/session"
)

// What a buyer prints, one to a line.
const (
	saidWriting = "writing" // before its first write, which waits for stdin to close
	saidRefused = "refused" // whenever the fence refuses it
)

var errSoldOut = errors.New("sold out")

// buy takes one item at a time until none is left.
func (s sale) buy(ctx context.Context) error {
	zk, err := session.Open(ctx, s.ZooKeeper, session.WithTimeout(2*time.Second))
	if err != nil {
		return err
	}
	defer zk.Close()
	client := redis.NewClient(&redis.Options{Addr: s.Redis})
	defer client.Close()

	var items shelf = openShelf{client}
	if s.Fenced {
		items = fencedShelf{redisfence.New(client, fenceKey)}
	}
	// This lets the sale aim its SIGSTOP at the worst moment.
	invitePause := sync.OnceFunc(func() {
		fmt.Println(saidWriting)
		_, _ = io.Copy(io.Discard, os.Stdin)
	})

	lock := mutex.New(zk, "/locks/stock")
	for {
		err := lock.Do(ctx, func(_ context.Context, h *recipes.Hold) error {
			n, err := items.count(ctx, h.Token())
			if err != nil {
				return err
			}
			if n == 0 {
				return errSoldOut
			}
			if err := h.Err(); err != nil {
				return err
			}
			// The lock was ours a line ago. Looking again, or at the hold's
			// context, only moves the gap: a pause can follow the last look.
			invitePause()
			return items.sell(ctx, h.Token(), n-1)
		})
		switch {
		case errors.Is(err, errSoldOut):
			return nil
		case errors.Is(err, fence.ErrStale):
			fmt.Println(saidRefused)
		case err != nil && !errors.Is(err, recipes.ErrLost):
			return err
		}
	}
}
