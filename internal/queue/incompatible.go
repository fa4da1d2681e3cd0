package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
)

// protocol is another library's lock protocol, and how to share a path with it.
type protocol struct{ name, remedy string }

var (
	kazooProtocol     = protocol{"kazoo", "use recipes.WithNaming(recipes.KazooNames), or zkctl's --naming kazoo"}
	readWriteProtocol = protocol{"Curator's InterProcessReadWriteLock", "use package rwlock or multilock.Write with the default naming, or zkctl's --naming curator-rw"}

	protocolsByMarker = map[order.Marker]protocol{
		order.KazooLock: kazooProtocol,
		order.KazooRead: kazooProtocol,
		order.Read:      readWriteProtocol,
		order.Write:     readWriteProtocol,
		order.Lock:      {"Curator's InterProcessMutex or LeaderSelector", "use package mutex or leader with the default naming, or zkctl's --naming curator without -s"},
		order.Latch:     {"Curator's LeaderLatch", "use recipes.WithNaming(recipes.LatchNames), or zkctl's --naming latch"},
	}
)

// checkIncompatibleContenders refuses to share a path with a library that ignores p, and so would hold at the same time.
func checkIncompatibleContenders(ctx context.Context, p *Place, candidates []order.Contender) error {
	slices.SortFunc(candidates, func(a, b order.Contender) int { return cmp.Compare(a.Seq, b.Seq) }) // the oldest is reported
	for _, c := range candidates {
		isForeign, err := isForeignContender(ctx, p, c)
		if err != nil {
			return err
		} else if isForeign {
			other := protocolsByMarker[c.Marker]
			return fmt.Errorf("%w: %s uses %q too, and does not see our znodes; %s", errs.ErrInvalidArgument, other.name, p.Path, other.remedy)
		}
	}
	return nil
}

// isForeignContender reads the data of c where its name could also be that of an earlier zkrecipes release.
func isForeignContender(ctx context.Context, p *Place, c order.Contender) (bool, error) {
	if c.Marker.IsKazoo() {
		// Persistent parents are how the manual pairs our names with a kazoo that has extra_lock_patterns.
		return c.IsKazoos() && !p.Persistent, nil
	}
	data, _, err := p.ZK.Conn.Get(ctx, p.Path+"/"+c.Name)
	if errors.Is(err, zkconn.ErrNoNode) || errors.Is(err, errs.ErrPermission) {
		return false, nil
	}
	owner := order.Decode(data)
	return !owner.Ours && !owner.Revoked, err
}
