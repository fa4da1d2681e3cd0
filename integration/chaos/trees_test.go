//go:build linux

package chaos

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zkrecipes/zkrecipes/integration/chaos/internal/worker"
	"github.com/zkrecipes/zkrecipes/integration/testkit"
)

var errTreesDiffer = errors.New("the servers' trees differ")

// znodeID tells a znode from an earlier one at the same path.
type znodeID struct {
	path  string
	czxid int64
}

// compareTrees fails if a znode stays listed on some servers and not on all. Clients keep writing, so a
// difference counts only if every comparison during 2T shows it. By then a znode that its owner could
// not relink in time has expired.
func (r *run) compareTrees() error {
	var conns []*zk.Conn
	for _, server := range r.ensemble.Servers() {
		rawClient := testkit.NewWitness(r.t, server.Addr())
		defer rawClient.Close()
		conns = append(conns, rawClient.Conn)
	}
	differences, err := findDifferences(conns)
	for deadline := time.Now().Add(2 * worker.Timeout); err == nil && len(differences) > 0; {
		if time.Now().After(deadline) {
			return fmt.Errorf("%w: these znodes are listed by only so many servers: %v", errTreesDiffer, differences)
		}
		time.Sleep(200 * time.Millisecond)
		var current map[znodeID]int
		current, err = findDifferences(conns)
		maps.DeleteFunc(differences, func(id znodeID, _ int) bool { return current[id] == 0 })
	}
	return err
}

// findDifferences returns the znodes that only some of the servers list, with the number of those servers.
func findDifferences(conns []*zk.Conn) (map[znodeID]int, error) {
	serverCounts := map[znodeID]int{}
	for _, conn := range conns {
		if _, err := conn.Sync("/"); err != nil {
			return nil, err
		}
		if err := walkTree(conn, "/", func(id znodeID) { serverCounts[id]++ }); err != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(serverCounts, func(_ znodeID, count int) bool { return count == len(conns) })
	return serverCounts, nil
}

func walkTree(conn *zk.Conn, root string, visit func(znodeID)) error {
	children, stat, err := conn.Children(root)
	if errors.Is(err, zk.ErrNoNode) {
		return nil
	} else if err != nil {
		return err
	}
	visit(znodeID{root, stat.Czxid})
	for _, child := range children {
		if err := walkTree(conn, path.Join(root, child), visit); err != nil {
			return err
		}
	}
	return nil
}
