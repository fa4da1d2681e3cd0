package supervisor

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/internal/lease"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
)

// proveLease readies a new connection. Its handshake and a probe renew the lease at
// once, which is what lets a hold ride out a reconnect.
func (zk *ZKSession) proveLease(link *zkconn.Link) error {
	zk.mu.Lock()
	first := zk.lease.Timeout() == 0
	zk.lease.Connected(link.Number, link.Dialed, lease.Timeout(link.Timeout))
	patience := zk.lease.Timeout().Silence()
	zk.mu.Unlock()
	if first {
		patience = link.Timeout // there is no lease to save, and a server may be just warming up
	}
	renewed, err := zk.probe(zk.ctx, link, patience)
	if err == nil && !renewed {
		_, err = zk.probe(zk.ctx, link, patience)
	}
	return whyLost(link, err)
}

// renewLease starts a lease round at each tick of a fixed clock, whether or not the earlier ones
// have been answered, until the link fails or the ZooKeeper session ends. It returns after all of them,
// so that none counts for the next link.
func (zk *ZKSession) renewLease(link *zkconn.Link) error {
	timeout := zk.Timeout()
	rounds, ctx := errgroup.WithContext(zk.ctx)
	// The handshake's lease must last until this first touch is proved.
	rounds.Go(func() error { return zk.touch(ctx, link, timeout.Silence()) })
	clock := time.NewTicker(timeout.Round())
	defer clock.Stop()
	for {
		select {
		case <-clock.C:
			rounds.Go(func() error { return zk.round(ctx, link, timeout.Silence()) })
			continue
		case <-link.Closed():
		case <-ctx.Done():
		}
		rounds.Go(func() error { return zkconn.ErrInterrupted }) // ends the others, unless one has failed first
		return whyLost(link, rounds.Wait())
	}
}

func whyLost(link *zkconn.Link, err error) error {
	if cause := link.Err(); cause != nil && errors.Is(err, zkconn.ErrInterrupted) {
		return cause
	}
	return err
}

func (zk *ZKSession) round(ctx context.Context, link *zkconn.Link, patience time.Duration) error {
	started := time.Now()
	if err := zk.touch(ctx, link, patience); err != nil || !zk.needsProbe(ctx, time.Since(started)) {
		return err
	}
	_, err := zk.probe(ctx, link, patience)
	return err
}

// needsProbe reports whether a round must end with a write of its own. An idle session can leave that
// to its next create. A busy one is about to write anyway, and on a fast link has the lease to wait for that.
func (zk *ZKSession) needsProbe(ctx context.Context, trip time.Duration) bool {
	zk.mu.Lock()
	starved, idle, slack := zk.starved, zk.nodeBytes == 0, zk.lease.Timeout().Slack()
	busy, renewed := zk.config.Clock.Now().Sub(zk.wrote) < slack, zk.renewed.Listen()
	zk.mu.Unlock()
	switch {
	case starved:
		return true
	case idle:
		zk.config.Metrics.LeaseRenewed(time.Time{})
		return false
	case !busy || trip > slack/4:
		return true
	}
	select {
	case <-renewed:
		return false
	case <-ctx.Done():
		return false
	case <-time.After(slack):
		return true
	}
}

// touch sends two syncs. They are a step in the proof of an earlier round, and the
// two requests that a later round proves.
func (zk *ZKSession) touch(ctx context.Context, link *zkconn.Link, patience time.Duration) error {
	sent := zk.config.Clock.Now()
	if err := link.SyncTwice(ctx, patience); err != nil {
		return err
	}
	zk.mu.Lock()
	defer zk.mu.Unlock()
	zk.lease.Synced(sent)
	zk.lease.Touched(sent, zk.config.Clock.Now())
	return nil
}

func (zk *ZKSession) probe(ctx context.Context, link *zkconn.Link, patience time.Duration) (renewed bool, err error) {
	proof := zk.pendingProof()
	if err := link.Probe(ctx, patience); err != nil {
		return false, err
	}
	renewed = zk.committed(proof, link.Number)
	zk.mu.Lock()
	defer zk.mu.Unlock()
	zk.starved = !zk.lease.LastsARound(zk.config.Clock.Now())
	return renewed, nil
}

func (zk *ZKSession) pendingProof() lease.Proof {
	zk.mu.Lock()
	defer zk.mu.Unlock()
	return zk.lease.Pending()
}

// committed completes a proof with a write that was sent after it was taken.
func (zk *ZKSession) committed(proof lease.Proof, link int) (renewed bool) {
	zk.mu.Lock()
	zk.wrote = zk.config.Clock.Now()
	renewed = zk.lease.Committed(proof, link, zk.wrote)
	until := zk.lease.Until()
	if renewed {
		if zk.tenure != nil && zk.tenure.Err() == nil {
			zk.tenure.extend(until, zk.lease.Timeout())
		}
		zk.renewed.Broadcast()
	}
	zk.mu.Unlock()
	zk.config.Metrics.LeaseRenewed(zk.config.Clock.Plain(until))
	return renewed
}
