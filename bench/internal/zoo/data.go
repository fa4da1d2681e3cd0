package zoo

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/go-zookeeper/zk"

	"github.com/zkrecipes/zkrecipes/bench/internal/contest"
	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/znode"
)

// A cycle of these is one call on a data node. They exclude nobody, so their shapes must be wholly Shared.
const (
	Counter load.Recipe = "counter"
	Get     load.Recipe = "get"
	Set     load.Recipe = "set"
)

// Payload is what Set writes.
var Payload = make([]byte, 100)

// DialData opens a zkrecipes session for package znode.
func DialData(ctx context.Context, r load.Round, i int) (load.Client, error) {
	s, err := session.Open(ctx, r.Servers[i])
	return dataClient{s, r.Recipe}, err
}

type dataClient struct {
	*session.Session
	recipe load.Recipe
}

func (c dataClient) Open(path string) load.Lock {
	node := znode.New(c.Session, path)
	return asCycle(map[load.Recipe]func(context.Context) error{
		Counter: func(ctx context.Context) error { return node.Update(ctx, increment) },
		Set:     func(ctx context.Context) error { return node.Set(ctx, Payload) },
		Get: func(ctx context.Context) error {
			_, err := node.Get(ctx)
			return err
		},
	}[c.recipe])
}

// DialBare opens a session for go-zookeeper's own Get and Set.
func DialBare(_ context.Context, r load.Round, i int) (load.Client, error) {
	conn, err := connect(r.Servers[i])
	return bareClient{zkLockClient{conn}, r.Recipe}, err
}

type bareClient struct {
	zkLockClient
	recipe load.Recipe
}

func (c bareClient) Open(path string) load.Lock {
	return asCycle(func(context.Context) (err error) {
		if c.recipe == Set {
			_, err = c.conn.Set(path, Payload, -1)
		} else {
			_, _, err = c.conn.Get(path)
		}
		return err
	})
}

func asCycle(call func(context.Context) error) load.Lock {
	return func(ctx context.Context, _ bool, work func(load.Hold)) error {
		err := call(ctx)
		work(nil)
		return err
	}
}

// countOf reads a counter as Curator stores it.
func countOf(data []byte) uint64 {
	if len(data) == 0 {
		return 0
	}
	return binary.BigEndian.Uint64(data)
}

func increment(old []byte) ([]byte, error) {
	return binary.BigEndian.AppendUint64(nil, countOf(old)+1), nil
}

// Audited fails each round of c after which the counter differs from the number of cycles.
func (e *Ensemble) Audited(c contest.Contestant) contest.Contestant {
	join := c.Join
	c.Join = func(ctx context.Context, r load.Round) (contest.Team, error) {
		team, err := join(ctx, r)
		return auditedTeam{team, e.Admin, r.Path(0)}, err
	}
	return c
}

type auditedTeam struct {
	contest.Team
	admin *zk.Conn
	path  string
}

func (t auditedTeam) Play(ctx context.Context) (load.Tally, error) {
	tally, err := t.Team.Play(ctx)
	if err != nil {
		return tally, err
	}
	if _, err := t.admin.Sync(t.path); err != nil {
		return tally, err
	}
	data, _, err := t.admin.Get(t.path)
	if err == nil && countOf(data) != uint64(tally.Cycles) {
		err = fmt.Errorf("the counter is at %d after %d increments", countOf(data), tally.Cycles)
	}
	return tally, err
}
