// Sharded runs on many hosts, which split 16 partitions among them. Each partition's offset is kept in
// ZooKeeper, where only its owner can move it, so the next owner goes on where the last one stopped.
//
//	ZK_SERVERS=127.0.0.1:2181 go run ./examples/sharded
package main

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/shards"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/znode"
)

const partitions = 16

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	err := run(ctx, os.Getenv("ZK_SERVERS"), func(ctx context.Context, partition, offset int) error {
		log.Printf("partition %d, message %d", partition, offset)
		select {
		case <-time.After(time.Second):
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	})
	stop()
	if !errors.Is(err, context.Canceled) {
		log.Fatal(err)
	}
}

type handler func(ctx context.Context, partition, offset int) error

func run(ctx context.Context, servers string, handle handler) error {
	s, err := session.Open(ctx, servers, session.WithBackgroundConnect(), session.WithSlog(slog.Default()))
	if err != nil {
		return err
	}
	defer s.Close()
	return shards.New(s, "/shards/mail", partitions).Run(ctx, func(ctx context.Context, partition int, h *recipes.Hold) error {
		// A move or a signal ends ctx, and so the loop. Only the loss of the shard ends a step.
		for ctx.Err() == nil {
			err := step(h.Context(), s, h, partition, handle)
			if err != nil && !errors.Is(err, znode.ErrOutcomeUnknown) { // the next step reads what became of it
				return err
			}
		}
		return nil
	})
}

// step handles one message. After a crash or a loss, that one may be handled again.
func step(ctx context.Context, s *session.Session, h *recipes.Hold, partition int, handle handler) error {
	path := recipes.Path("/offsets/mail", strconv.Itoa(partition))
	stored, err := znode.New(s, path).Get(ctx)
	offset := 0
	if stored.Exists {
		offset, err = strconv.Atoi(string(stored.Data))
	}
	if err != nil {
		return err
	}
	if err := handle(ctx, partition, offset); err != nil {
		return err
	}
	return znode.Commit(ctx, s, znode.Held(h), znode.Set(path, []byte(strconv.Itoa(offset+1))))
}
