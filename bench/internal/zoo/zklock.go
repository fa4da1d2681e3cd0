package zoo

import (
	"context"
	"io"
	"log"
	"strings"

	"github.com/go-zookeeper/zk"

	"github.com/zkrecipes/zkrecipes/bench/internal/contest"
	"github.com/zkrecipes/zkrecipes/bench/internal/load"
)

// ZKLock is go-zookeeper's lock as a contestant. It has no shared mode, so its reads are exclusive.
func ZKLock(e *Ensemble) contest.Contestant {
	lacks := func(r load.Recipe) bool { return r != load.Mutex && r != load.ReadWrite }
	return contest.Contestant{Name: "zk.Lock", Ground: e, Lacks: lacks, Join: contest.Dial(DialZKLock).Join}
}

type zkLockClient struct{ conn *zk.Conn }

// DialZKLock opens a go-zookeeper session.
func DialZKLock(ctx context.Context, r load.Round, session int) (load.Client, error) {
	conn, err := connect(r.Servers[session])
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, conn.Close) // nothing else interrupts a zk.Lock
	return zkLockClient{conn}, nil
}

func (c zkLockClient) Open(path string) load.Lock {
	l := zk.NewLock(c.conn, path, zk.WorldACL(zk.PermAll))
	return func(_ context.Context, _ bool, work func(load.Hold)) error {
		if err := l.Lock(); err != nil {
			return err
		}
		work(nil)
		return l.Unlock()
	}
}

func (c zkLockClient) Close() error {
	c.conn.Close()
	return nil
}

// connect returns once a server has answered.
func connect(servers string) (*zk.Conn, error) {
	conn, _, err := zk.Connect(strings.Split(servers, ","), load.Lease, zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		return nil, err
	}
	if _, _, err := conn.Exists("/"); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}
