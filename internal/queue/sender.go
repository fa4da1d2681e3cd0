package queue

import "time"

// A node is the batch.Sender of its create.

// Deadline implements batch.Sender. It is zero once calls that are under way depend on the
// create: a second try at it, or a member that others of a double barrier wait for.
func (n *node) Deadline() (deadline time.Time) {
	if nanos := n.deadline.Load(); nanos != 0 && n.sent.Load() == nil && (!n.Member || !n.follows) {
		deadline = time.Unix(0, nanos)
	}
	return deadline
}

// outlast moves the node's deadline out to that of a caller.
func (n *node) outlast(deadline time.Time) {
	if own := n.deadline.Load(); deadline.IsZero() {
		n.deadline.Store(0)
	} else if own != 0 {
		n.deadline.Store(max(own, deadline.UnixNano()))
	}
}

// Sending implements batch.Sender. It reserves room for the node, which an unsent create does not need.
func (n *node) Sending() error {
	if n.sent.Load() != nil {
		return nil
	}
	if err := n.zk.Reserve(n.pathLength()); err != nil {
		return err
	}
	n.sent.Store(new(time.Now()))
	return nil
}

func (n *node) freeRoom() {
	if n.sent.Load() != nil {
		n.zk.Release(n.pathLength())
	}
}

// pathLength is no less than that of the node's path, before and after a downgrade.
func (n *node) pathLength() int {
	return len(n.Path) + len(n.Name) + len("/_c_00000000-0000-0000-0000-000000000000-0000000000") + max(len(n.marker()), len(n.ReadMarker))
}
