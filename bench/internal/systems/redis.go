package systems

import (
	"context"
	"errors"
	"math"
	"strings"

	"github.com/go-redsync/redsync/v4"
	pools "github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/integration/testserver"
)

var (
	// Redis is SET NX PX with a Lua release on one server. By default Redis keeps no log on disk.
	Redis = redisSystem("redis", 1)
	// RedLock is the same on a majority of three independent servers.
	RedLock = redisSystem("redlock", 3)
)

// The client logs every refused dial, and some servers are crashed on purpose.
func init() { logging.Disable() }

func redisSystem(name string, servers int) System {
	return System{
		Start: func(ctx context.Context) (Service, error) {
			return startCluster(servers, func(int) (*testserver.Server, error) { return testserver.Redis(ctx) })
		},
		Locks: []Lock{{name, dialRedis}},
	}
}

type redisClient struct {
	locks   *redsync.Redsync
	servers []*redis.Client
}

func dialRedis(_ context.Context, r load.Round, session int) (load.Client, error) {
	var c redisClient
	var all []pools.Pool
	for url := range strings.SplitSeq(r.Servers[session], ",") {
		options, err := redis.ParseURL(url)
		if err != nil {
			return nil, errors.Join(err, c.Close())
		}
		options.PoolSize = r.Workers
		server := redis.NewClient(options)
		c.servers, all = append(c.servers, server), append(all, goredis.NewPool(server))
	}
	c.locks = redsync.New(all...)
	return c, nil
}

func (c redisClient) Open(name string) load.Lock {
	// By default redsync gives up after 32 tries; the other contestants wait.
	m := c.locks.NewMutex(name, redsync.WithExpiry(load.Lease), redsync.WithTries(math.MaxInt))
	return func(ctx context.Context, _ bool, work func(load.Hold)) error {
		if err := m.LockContext(ctx); err != nil {
			return err
		}
		work(lease(m.Until()))
		_, err := m.UnlockContext(ctx)
		return err
	}
}

func (c redisClient) Close() (err error) {
	for _, server := range c.servers {
		err = errors.Join(err, server.Close())
	}
	return err
}
