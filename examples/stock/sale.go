package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

const (
	stock  = 5
	rivals = 2
)

// sale is one run of the story.
type sale struct {
	ZooKeeper string
	Redis     string
	Fenced    bool
}

type outcome struct {
	sold    int
	refused int // the paused buyer's writes
}

func (s sale) run(ctx context.Context) (outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	client := redis.NewClient(&redis.Options{Addr: s.Redis})
	defer client.Close()

	if err := client.MSet(ctx, countKey, stock, salesKey, 0).Err(); err != nil {
		return outcome{}, err
	}
	// The rivals get the lock only when the paused buyer's session expires.
	said, err := s.pauseOneBuyer(ctx, s.runRivals)
	if err != nil {
		return outcome{}, err
	}
	sold, err := client.Get(ctx, salesKey).Int()
	return outcome{sold: sold, refused: strings.Count(said, saidRefused)}, err
}

// pauseOneBuyer stops a buyer just before its first write, for as long as
// meanwhile takes. It returns what the buyer says after that.
func (s sale) pauseOneBuyer(ctx context.Context, meanwhile func(context.Context) error) (string, error) {
	buyer, err := s.buyer(ctx)
	if err != nil {
		return "", err
	}
	stdin, inErr := buyer.StdinPipe()
	stdout, outErr := buyer.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return "", err
	}
	if err := buyer.Start(); err != nil {
		return "", err
	}
	lines := bufio.NewReader(stdout)
	if _, err := lines.ReadString('\n'); err != nil {
		return "", fmt.Errorf("the buyer ended before %s: %w", saidWriting, errors.Join(err, buyer.Wait()))
	}

	err = errors.Join(
		buyer.Process.Signal(syscall.SIGSTOP),
		meanwhile(ctx),
		buyer.Process.Signal(syscall.SIGCONT),
		stdin.Close(),
	)
	said, readErr := io.ReadAll(lines)
	return string(said), errors.Join(err, readErr, buyer.Wait())
}

// runRivals returns once the other buyers have sold out the stock.
func (s sale) runRivals(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for range rivals {
		group.Go(func() error {
			rival, err := s.buyer(ctx)
			if err != nil {
				return err
			}
			return rival.Run()
		})
	}
	return group.Wait()
}
