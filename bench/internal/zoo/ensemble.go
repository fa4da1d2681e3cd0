// Package zoo holds what runs on ZooKeeper from Go: the ensemble, zkrecipes and go-zookeeper's zk.Lock.
package zoo

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// Tick is the tickTime that ZooKeeper ships with.
const Tick = 2 * time.Second

// NoCarryOver keeps the servers' housekeeping for one round out of the next.
// A snapshot is owed to every round since the last one, so there are none.
// The reaper spreads its deletes over the next minute, so it is told to hurry.
var NoCarryOver = []zktest.Option{
	zktest.WithProperty("zookeeper.snapCount", "2000000000"),
	zktest.WithProperty("zookeeper.snapSizeLimitInKb", "-1"),
	zktest.WithProperty("znode.container.maxPerMinute", "2000000000"),
}

// Ensemble is three local servers, set up as for production.
type Ensemble struct {
	*zktest.Ensemble
	// Admin is a session for setting up and inspecting.
	Admin *zk.Conn

	links []*zktest.Link // of the round under way
}

// Launch starts an ensemble.
func Launch(ctx context.Context, options ...zktest.Option) (*Ensemble, error) {
	servers, err := zktest.Launch(ctx, append([]zktest.Option{
		zktest.WithServers(3), zktest.WithRuntime(zktest.Local), zktest.WithFullStrength(), zktest.WithTickTime(Tick),
	}, options...)...)
	if err != nil {
		return nil, err
	}
	admin, err := connect(servers.ConnectString())
	if err != nil {
		return nil, errors.Join(err, servers.Close())
	}
	return &Ensemble{Ensemble: servers, Admin: admin}, nil
}

// Close stops the servers.
func (e *Ensemble) Close() error {
	e.Admin.Close()
	return e.Ensemble.Close()
}

// Connect lists every server.
func (e *Ensemble) Connect() string { return e.ConnectString() }

// Lose crashes the leader.
func (e *Ensemble) Lose(context.Context) (func() error, error) {
	leader, err := e.Leader()
	if err != nil {
		return nil, err
	}
	return leader.Start, leader.Stop()
}

// Prepare creates the round's root, and its paths if they are to exist. It
// places sessions on each follower, then on the leader, and round again.
func (e *Ensemble) Prepare(_ context.Context, r *load.Round) error {
	followers, err := e.Followers()
	if err != nil {
		return err
	}
	leader, err := e.Leader()
	if err != nil {
		return err
	}
	servers := append(followers, leader)
	for session := range r.Sessions {
		server := servers[session%len(servers)]
		addr := server.Addr()
		if r.Delay > 0 {
			link := e.Link(server)
			link.Delay(r.Delay)
			e.links, addr = append(e.links, link), link.ConnectString()
		}
		r.Servers = append(r.Servers, addr)
	}

	paths := []string{r.Root}
	for key := 0; r.Existing && key < r.Slots(); key++ {
		paths = append(paths, r.Path(key))
	}
	return e.Create(paths, nil, zk.FlagPersistent)
}

// Sweep deletes the round's subtree.
func (e *Ensemble) Sweep(_ context.Context, r load.Round) error {
	for _, link := range e.links {
		link.Close()
	}
	e.links = nil
	if _, err := e.Admin.Sync(r.Root); err != nil {
		return err
	}
	return e.deleteTree(r.Root)
}

// Requests returns how many requests the servers have received from clients.
func (e *Ensemble) Requests(context.Context) (int64, error) {
	total, err := e.Stats()
	return int64(total.Requests), err
}

// Stats returns the counters of the whole ensemble.
func (e *Ensemble) Stats() (total zktest.Stats, err error) {
	for _, server := range e.Servers() {
		s, err := server.Stats()
		if err != nil {
			return total, err
		}
		s.Requests += total.Requests
		s.Watches += total.Watches
		total = s
	}
	return total, nil
}

// Children counts a node's children.
func (e *Ensemble) Children(path string) (int, error) {
	_, stat, err := e.Admin.Exists(path)
	if err != nil {
		return 0, err
	}
	return int(stat.NumChildren), nil
}

// batch is how many operations go in one transaction: well under the servers' buffer.
const batch = 1000

// Create creates nodes, in order.
func (e *Ensemble) Create(paths []string, data []byte, flags int32) error {
	for paths := range slices.Chunk(paths, batch) {
		var ops []any
		for _, path := range paths {
			ops = append(ops, &zk.CreateRequest{Path: path, Data: data, Acl: zk.WorldACL(zk.PermAll), Flags: flags})
		}
		if _, err := e.Admin.Multi(ops...); err != nil {
			return err
		}
	}
	return nil
}

func (e *Ensemble) deleteTree(path string) error {
	children, _, err := e.Admin.Children(path)
	for names := range slices.Chunk(children, batch) {
		var ops []any
		for _, name := range names {
			ops = append(ops, &zk.DeleteRequest{Path: path + "/" + name, Version: -1})
		}
		if _, err := e.Admin.Multi(ops...); err == nil {
			continue
		}
		// One of them has children, or has just been reaped.
		for _, name := range names {
			if err := e.deleteTree(path + "/" + name); err != nil {
				return err
			}
		}
	}
	if err == nil {
		err = e.Admin.Delete(path, -1)
	}
	if errors.Is(err, zk.ErrNoNode) {
		return nil
	}
	return err
}
