package systems

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.uber.org/zap"

	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/integration/testserver"
)

// Etcd is concurrency.Mutex on three members.
var Etcd = System{Start: startEtcd, Locks: []Lock{{"etcd", dialEtcd}}}

type etcd struct{ cluster }

func startEtcd(ctx context.Context) (Service, error) {
	var urls, peers []string
	for member := range 3 {
		port, err := testserver.FreePort()
		if err != nil {
			return nil, err
		}
		urls = append(urls, "http://"+testserver.Site{Port: port}.Addr())
		peers = append(peers, fmt.Sprintf("m%d=%s", member, urls[member]))
	}
	c, err := startCluster(len(urls), func(member int) (*testserver.Server, error) {
		return testserver.Start(ctx, testserver.Daemon{
			Package: "etcd-server",
			Ready:   "serving insecure client requests",
			Command: func(s testserver.Site) []string {
				return []string{"etcd", fmt.Sprintf("--name=m%d", member), "--data-dir=data",
					"--listen-client-urls=http://" + s.Addr(), "--advertise-client-urls=http://" + s.Addr(),
					"--listen-peer-urls=" + urls[member], "--initial-advertise-peer-urls=" + urls[member],
					"--initial-cluster=" + strings.Join(peers, ",")}
			},
		})
	})
	return etcd{c}, err
}

// Prepare places sessions as on ZooKeeper: on each follower, then on the leader, and round again.
func (e etcd) Prepare(ctx context.Context, r *load.Round) error {
	leader, err := e.leader(ctx)
	for session := range r.Sessions {
		r.Servers = append(r.Servers, e.cluster[(leader+1+session)%len(e.cluster)].Addr())
	}
	return err
}

func (e etcd) Lose(ctx context.Context) (func() error, error) {
	leader, err := e.leader(ctx)
	if err != nil {
		return nil, err
	}
	return e.cluster[leader:].Lose(ctx)
}

func (e etcd) leader(ctx context.Context) (_ int, err error) {
	client, err := connectEtcd(e.Connect())
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, client.Close()) }()
	leader := slices.IndexFunc(e.cluster, func(s *testserver.Server) bool {
		status, err := client.Status(ctx, s.Addr())
		return err == nil && status.Leader == status.Header.MemberId
	})
	if leader < 0 {
		return 0, errors.New("etcd has no leader")
	}
	return leader, nil
}

func connectEtcd(endpoints string) (*clientv3.Client, error) {
	return clientv3.New(clientv3.Config{Endpoints: strings.Split(endpoints, ","), Logger: zap.NewNop()})
}

// etcdClient has a lease for each worker, because a mutex does not exclude callers who share one.
type etcdClient struct {
	*clientv3.Client
	idle chan etcdLease
}

func dialEtcd(_ context.Context, r load.Round, session int) (load.Client, error) {
	client, err := connectEtcd(r.Servers[session])
	if err != nil {
		return nil, err
	}
	c := etcdClient{client, make(chan etcdLease, r.Workers)}
	for range r.Workers {
		s, err := concurrency.NewSession(client, concurrency.WithTTL(int(load.Lease.Seconds())))
		if err != nil {
			return nil, errors.Join(err, c.Close())
		}
		c.idle <- etcdLease{s}
	}
	return c, nil
}

func (c etcdClient) Open(name string) load.Lock {
	return func(ctx context.Context, _ bool, work func(load.Hold)) error {
		lease := <-c.idle
		defer func() { c.idle <- lease }()
		m := concurrency.NewMutex(lease.Session, name)
		if err := m.Lock(ctx); err != nil {
			return err
		}
		work(lease)
		return m.Unlock(ctx)
	}
}

// Close revokes the leases, which would otherwise expire in a later round.
func (c etcdClient) Close() (err error) {
	for len(c.idle) > 0 {
		err = errors.Join(err, (<-c.idle).Close())
	}
	return errors.Join(err, c.Client.Close())
}

type etcdLease struct{ *concurrency.Session }

func (l etcdLease) Err() error {
	select {
	case <-l.Done():
		return errExpired
	default:
		return nil
	}
}
