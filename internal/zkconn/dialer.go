package zkconn

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	"go.uber.org/zap"

	"github.com/zkrecipes/zkrecipes/internal/clock"
	"github.com/zkrecipes/zkrecipes/internal/errs"
)

// leastLife is the least time from a dial that worked to the next, so that a server
// that keeps hanging up is not redialled in a loop.
const leastLife = 100 * time.Millisecond

// dialer tries the servers in passes, with a growing pause between passes.
// Only the client's connect loop calls next.
type dialer struct {
	config  Config
	timeout time.Duration // as asked for, then as granted
	dials   int

	untried []server // in this pass
	servers int      // in the whole pass
	last    server   // the one tried last
	passes  int      // since a link worked
	pause   *backoff.ExponentialBackOff

	handshake time.Duration // how long the last one took
	opened    bool          // there has been one
	down      time.Time     // when the last link that worked ended
	diagnoses map[server]string
	refusal   error
	failure   atomic.Pointer[error]
}

func newDialer(config Config) *dialer {
	d := &dialer{config: config, timeout: config.Timeout, down: time.Now(), diagnoses: map[server]string{}}
	d.restart()
	return d
}

func (d *dialer) restart() {
	d.passes = 0
	// With its jitter of a half, no pause is longer than T/20.
	d.pause = backoff.NewExponentialBackOff(backoff.WithInitialInterval(min(d.timeout/200, 50*time.Millisecond)),
		backoff.WithMaxInterval(d.timeout/30), backoff.WithMaxElapsedTime(0))
}

// next returns a connection to follow previous. It fails only when ctx ends, or
// when a session that never opened is refused.
func (d *dialer) next(ctx context.Context, previous *Link) (*Link, error) {
	if previous != nil {
		d.review(ctx, previous)
	}
	for ctx.Err() == nil {
		if len(d.untried) == 0 {
			if d.refusal != nil && !d.opened {
				return nil, d.refusal
			}
			d.startPass(ctx)
			continue
		}
		to := d.untried[0]
		d.untried, d.last = d.untried[1:], to
		d.dials++
		link := &Link{Number: d.dials, Server: to.name, Dialed: d.config.Clock.Now(), closed: make(chan struct{})}
		err := d.connect(ctx, link, to.address)
		if err == nil {
			return link, nil
		}
		if ctx.Err() == nil {
			d.failed(d.describeFailure(ctx, err))
		}
	}
	return nil, context.Cause(ctx)
}

func (d *dialer) startPass(ctx context.Context) {
	if d.passes > 0 {
		clock.Sleep(ctx, d.pause.NextBackOff())
	}
	d.passes++
	servers, err := d.config.Servers.resolve(ctx, d.timeout)
	if err != nil && ctx.Err() == nil {
		d.failed(err)
	}
	// The server that has just failed us goes last.
	if i := slices.IndexFunc(servers, func(s server) bool { return s.address == d.last.address }); i >= 0 {
		servers[i], servers[len(servers)-1] = servers[len(servers)-1], servers[i]
	}
	d.untried, d.servers = servers, max(len(servers), len(d.config.Servers.entries))
}

// review learns from a link that has ended.
func (d *dialer) review(ctx context.Context, link *Link) {
	link.Close()
	if link.welcomed.Load() {
		d.opened, d.timeout, d.handshake = true, link.Timeout, link.handshake
	}
	if !link.worked.Load() {
		if ctx.Err() == nil {
			d.failed(d.describeFailure(ctx, link.cause))
		}
		return
	}
	d.failure.Store(nil)
	d.untried, d.down = nil, time.Now()
	d.restart()
	clock.Sleep(ctx, min(leastLife, d.timeout/40)-link.age())
}

// describeFailure adds the server's name to the error of the last attempt, and its likely cause. It diagnoses
// each server once, and only before the first handshake: a reconnect has no time to spare.
func (d *dialer) describeFailure(ctx context.Context, err error) error {
	err = fmt.Errorf("%s: %w", d.last.name, err)
	if d.opened || !isClosedByServer(err) {
		return err
	}
	diagnosis, isKnown := d.diagnoses[d.last]
	if !isKnown {
		ctx, cancel := context.WithTimeout(ctx, d.patience()/4)
		defer cancel()
		diagnosis = diagnoseServer(ctx, d.config, d.last)
		d.diagnoses[d.last] = diagnosis
	}
	if diagnosis == "" {
		return err
	}
	return fmt.Errorf("%w; %s", err, diagnosis)
}

func (d *dialer) failed(err error) {
	if refusedByTLS(err) {
		err = fmt.Errorf("%w: %w", errs.ErrPermission, err)
	}
	if errors.Is(err, errs.ErrPermission) {
		d.refusal = err
	}
	d.failure.Store(&err)
	d.config.Log.Debug("could not connect", zap.Error(err))
}

func (d *dialer) lastErr() error {
	if err := d.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// patience bounds one attempt, handshakes included. It is short while there may
// be a lease to save, and grows so that a link that has become slow gets through in the end.
func (d *dialer) patience() time.Duration {
	if !d.opened {
		return cmp.Or(d.config.OpenWithin, d.timeout) / time.Duration(min(d.servers, 4))
	}
	return max(d.timeout/10, min(2*d.handshake, d.timeout/3), time.Since(d.down)/2)
}

func (d *dialer) connect(ctx context.Context, link *Link, address string) (err error) {
	deadline := time.Now().Add(d.patience())
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	link.wire, err = d.config.Dial(ctx, "tcp", address)
	if err != nil {
		return err
	}
	link.stream = link.wire
	if d.config.TLS != nil {
		secure := tls.Client(link.wire, d.config.getTLSConfig(link.host()))
		link.stream, err = secure, secure.HandshakeContext(ctx)
	}
	if err == nil && d.config.SASL != nil {
		// Half, so that a silent KDC is on record as the cause before Open gives up.
		err = link.prepare(ctx, d.config.SASL, time.Until(deadline)/2)
	}
	err = errors.Join(err, link.wire.SetDeadline(deadline))
	if err != nil {
		link.Close()
	}
	return err
}

// refusedByTLS reports whether either side rejected the other. crypto/tls gives
// the peer's alerts no type of their own.
func refusedByTLS(err error) bool {
	var untrusted *tls.CertificateVerificationError
	var op *net.OpError
	return errors.As(err, &untrusted) || errors.As(err, &op) && op.Op == "remote error"
}
