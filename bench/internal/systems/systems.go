// Package systems holds the other ways to build a lock: on PostgreSQL, on Redis and on etcd.
package systems

import (
	"context"
	"errors"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/bench/internal/contest"
	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/integration/testserver"
)

// System is a kind of service, and the locks that can be built on it.
type System struct {
	Start func(context.Context) (Service, error)
	Locks []Lock
}

// Lock is one way to lock on a system.
type Lock struct {
	Name string
	Dial contest.Dial
}

// Service is a system's running servers.
type Service interface {
	contest.Ground
	// Connect lists every server, with commas between, for a client that should fail over.
	Connect() string
	// Lose crashes one server, the leader if there is one, and returns what starts it again.
	Lose(context.Context) (restart func() error, err error)
	Close() error
}

// cluster is a Service in which every client talks to every server, and none leads.
type cluster []*testserver.Server

// startCluster starts its members together, since those of a quorum wait for each other.
func startCluster(size int, start func(member int) (*testserver.Server, error)) (cluster, error) {
	c := make(cluster, size)
	var group errgroup.Group
	for i := range c {
		group.Go(func() (err error) { c[i], err = start(i); return err })
	}
	if err := group.Wait(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c cluster) Connect() string {
	var dsns []string
	for _, s := range c {
		dsns = append(dsns, s.DSN())
	}
	return strings.Join(dsns, ",")
}

func (c cluster) Prepare(_ context.Context, r *load.Round) error {
	for range r.Sessions {
		r.Servers = append(r.Servers, c.Connect())
	}
	return nil
}

func (c cluster) Requests(context.Context) (int64, error) { return 0, nil }

func (c cluster) Sweep(context.Context, load.Round) error { return nil }

func (c cluster) Lose(context.Context) (func() error, error) { return c[0].Restart, c[0].Kill() }

func (c cluster) Close() (err error) {
	for _, s := range c {
		if s != nil {
			err = errors.Join(err, s.Close())
		}
	}
	return err
}

var errExpired = errors.New("lease expired")

// lease is a hold that its holder trusts until a set time.
type lease time.Time

func (l lease) Err() error {
	if time.Now().After(time.Time(l)) {
		return errExpired
	}
	return nil
}
