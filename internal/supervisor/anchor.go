package supervisor

import (
	"context"

	"github.com/zkrecipes/zkrecipes/internal/errs"
)

// waitForAnchor delays the first create of a ZooKeeper session until zkconn.Conn.AnchorACL has returned.
// A session that only reads therefore writes nothing.
func (zk *ZKSession) waitForAnchor(ctx context.Context) error {
	zk.startAnchoring()
	select {
	case <-zk.anchored:
		return nil
	case <-ctx.Done():
		return errs.OfContext(ctx)
	}
}

// anchorACL logs only the first failure of a Supervisor. The session works without an anchor.
func (s *Supervisor) anchorACL(zk *ZKSession) {
	err := zk.Conn.AnchorACL()
	close(zk.anchored)
	if err != nil && zk.Conn.Err() == nil {
		s.anchorWarning.Do(func() { s.Warn("could not create the ACL anchor", "/", err) })
	}
}
