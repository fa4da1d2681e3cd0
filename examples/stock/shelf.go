package main

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/zkrecipes/zkrecipes/fence/redisfence"
)

const (
	countKey = "{stock}:count"
	salesKey = "{stock}:sales"
	fenceKey = "{stock}:fence"

	// recordSale stores the new count and adds one to the sales.
	recordSale = `redis.call('SET', KEYS[1], ARGV[1]) return redis.call('INCR', KEYS[2])`
)

// shelf is the resource that the lock protects.
type shelf interface {
	count(ctx context.Context, token int64) (int, error)
	sell(ctx context.Context, token int64, left int) error
}

// openShelf trusts whoever believes that they hold the lock.
type openShelf struct{ client *redis.Client }

func (s openShelf) count(ctx context.Context, _ int64) (int, error) {
	return s.client.Get(ctx, countKey).Int()
}

func (s openShelf) sell(ctx context.Context, _ int64, left int) error {
	return s.client.Eval(ctx, recordSale, []string{countKey, salesKey}, left).Err()
}

// fencedShelf refuses a holder once it has heard from a later one.
type fencedShelf struct{ fence *redisfence.Fence }

var fencedSale = redisfence.NewScript(recordSale)

// count is fenced too, or a late write could land between it and sell.
func (s fencedShelf) count(ctx context.Context, token int64) (int, error) {
	return s.fence.Do(ctx, token, "GET", countKey).Int()
}

func (s fencedShelf) sell(ctx context.Context, token int64, left int) error {
	return s.fence.Run(ctx, token, fencedSale, []string{countKey, salesKey}, left).Err()
}
