package interop

import (
	"context"
	"testing"

	"github.com/go-zookeeper/zk"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/recipes/rwlock"
)

// A contender takes a lock, a term, leases or a place in a barrier, whatever its library.
// It can do so again after it has let go.
type contender func(context.Context) (release, error)

type release func() error

// A recipe makes a contender on a path.
type recipe func(t *testing.T, path string) contender

var (
	latchNames = recipes.WithNaming(recipes.LatchNames)
	kazooNames = recipes.WithNaming(recipes.KazooNames)
	persistent = recipes.WithPersistentParents()
)

func holding[Hold interface{ Unlock() error }](lock func(context.Context) (Hold, error)) contender {
	return func(ctx context.Context) (release, error) {
		h, err := lock(ctx)
		if err != nil {
			return nil, err
		}
		return h.Unlock, nil
	}
}

func ourMutex(options ...recipes.Option) recipe {
	return func(t *testing.T, path string) contender {
		return holding(mutex.New(testkit.Open(t, connect), path, options...).Lock)
	}
}

func ourReader(options ...recipes.Option) recipe {
	return func(t *testing.T, path string) contender {
		return holding(rwlock.New(testkit.Open(t, connect), path, options...).RLock)
	}
}

func ourWriter(options ...recipes.Option) recipe {
	return func(t *testing.T, path string) contender {
		return holding(rwlock.New(testkit.Open(t, connect), path, options...).Lock)
	}
}

func ourLeader(options ...recipes.Option) recipe {
	return func(t *testing.T, path string) contender {
		return leading(leader.New(testkit.Open(t, connect), path, options...))
	}
}

func leading(election *leader.Election) contender {
	return func(ctx context.Context) (release, error) {
		term, err := election.Campaign(ctx)
		if err != nil {
			return nil, err
		}
		return term.Resign, nil
	}
}

// recipe is the peer's class of this name. kazoo's take extra_lock_patterns as args.
func (p *peer) recipe(kind string, args ...string) recipe {
	return func(_ *testing.T, path string) contender { return p.newActor().contender(kind, path, args...) }
}

func (a actor) contender(kind, path string, args ...string) contender {
	return func(ctx context.Context) (release, error) {
		if _, err := a.call(ctx, append([]string{"acquire", kind, path}, args...)...); err != nil {
			return nil, err
		}
		return func() error {
			_, err := a.call(ctx, "release")
			return err
		}, nil
	}
}

func zkLock(t *testing.T, path string) contender {
	conn := testkit.NewWitness(t, connect).Conn
	lock := zk.NewLock(conn, path, zk.WorldACL(zk.PermAll))
	return func(ctx context.Context) (release, error) {
		// Nothing else ends zk.Lock's wait.
		stop := context.AfterFunc(ctx, conn.Close)
		defer stop()
		return lock.Unlock, lock.Lock()
	}
}
