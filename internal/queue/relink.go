package queue

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
)

// A znode in a recently created path is deleted and recreated in one transaction, so that a server's log
// replay cannot drop it from the path's listing (see zkconn/relink.go). If its name is known in advance,
// the transaction that creates it does that. This file relinks sequential znodes.

const (
	// relinkDelay is the age at which a sequential znode is relinked. Most are deleted earlier.
	relinkDelay = time.Second
	// maxSnapshotDuration is the longest that a server is assumed to take for a snapshot. A znode that
	// is created later than that after its parent needs no relink.
	maxSnapshotDuration = 10 * time.Minute
)

// relinkState is a Place's state for its relink.
type relinkState struct {
	isSequential bool
	createLink   int // the number of the connection that the create was answered on, or 0
	// dataLock is full during the relink, which copies the data, and during the owner's writes of data.
	// It is a channel because it is held across I/O, where a sync.Mutex would stall testing/synctest.
	dataLock chan struct{}
	// originalCtime is set before the relink is sent.
	originalCtime atomic.Pointer[time.Time]
	// expectsDeleteEvent attributes the next deletion event to the relink.
	expectsDeleteEvent atomic.Bool
}

// relinkZnode relinks p if it needs that, and fails the node if p is not listed.
func (n *node) relinkZnode(p *Place) {
	p.dataLock <- struct{}{}
	err := n.tryRelink(n.ctx, p)
	for errors.Is(err, zkconn.ErrInterrupted) || errors.Is(err, zkconn.ErrBadVersion) {
		err = n.tryRelink(n.ctx, p)
	}
	<-p.dataLock
	if errors.Is(err, zkconn.ErrNoNode) {
		n.noticed(p, p.NewDeletedError())
	} else if err != nil && n.ctx.Err() == nil && p.ZK.Conn.Err() == nil {
		n.engine.supervisor.Warn("could not relink a lock znode", p.Node(), err)
	}
}

// tryRelink returns zkconn.ErrNoNode if p is deleted or missing from its path's listing.
func (n *node) tryRelink(ctx context.Context, p *Place) error {
	conn := p.ZK.Conn
	link, err := conn.Connected(ctx)
	if err != nil {
		return err
	}
	states, err := conn.Glance(ctx, p.Path, p.Node())
	if err != nil {
		return err
	}
	parent, own := states[0], states[1]
	if !own.Exists {
		return zkconn.ErrNoNode
	}
	// The czxid differs after an attempt whose reply was lost.
	if own.Czxid != p.Czxid || own.Created.Sub(parent.Created) > maxSnapshotDuration {
		return nil
	}
	// If a restart has unlinked p, another contender may hold, and the relink would put p ahead of it.
	if link.Number != p.createLink {
		children, err := conn.Children(ctx, p.Path)
		if err != nil {
			return err
		} else if !slices.Contains(children, p.Name) {
			return zkconn.ErrNoNode
		}
	}
	p.originalCtime.Store(&own.Created)
	p.expectsDeleteEvent.Store(true)
	result, err := p.ZK.CommitOnLink(ctx, link, n.buildRelinkOps(p, own)...)
	if err == nil && result.Link != link.Number {
		return zkconn.ErrNoNode // it was not listed on that connection first
	}
	return err
}

// buildRelinkOps replaces the znode own by a copy whose data also has its token and creation time.
func (n *node) buildRelinkOps(p *Place, own zkconn.Glimpse) []zkconn.Op {
	data, owner := own.Data, order.Decode(own.Data)
	if string(data) == order.Revoke {
		owner = n.engine.owner
		owner.Ours, owner.Revoked, owner.Data = true, true, []byte(n.Data)
	}
	if owner.Ours {
		data = p.encodeOwner(owner)
	}
	ops := []zkconn.Op{
		{Type: zkconn.DeleteVersion, Path: p.Node(), Version: own.Version},
		{Type: zkconn.CreateEphemeral, Path: p.Node(), Data: data},
	}
	// The copy gets another version, so that a revocation based on a read of the original is retried.
	if own.Version == 0 {
		ops[1].Data = nil
		ops = append(ops, zkconn.Op{Type: zkconn.Set, Path: p.Node(), Data: data})
	}
	return ops
}

// encodeOwner returns the data of p for owner, with what a relink removes from the stat. It needs p.dataLock.
func (p *Place) encodeOwner(owner order.Owner) []byte {
	if ctime := p.originalCtime.Load(); ctime != nil {
		owner.Token, owner.Created = order.Token(p.Czxid, 0), *ctime
	}
	return owner.Encode()
}

// ReadCreationTime returns when p was first created, by the ensemble's clock.
func (p *Place) ReadCreationTime(ctx context.Context) (time.Time, error) {
	stat, exists, err := p.ZK.Conn.Stat(ctx, p.Node())
	if err == nil && !exists {
		err = p.NewDeletedError()
	}
	if ctime := p.originalCtime.Load(); ctime != nil {
		return *ctime, err
	}
	return stat.Created, err
}
