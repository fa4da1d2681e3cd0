package session

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"os"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/zkrecipes/zkrecipes/internal/clock"
	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
	"github.com/zkrecipes/zkrecipes/metrics"
)

// DefaultTimeout is the session timeout that Open asks for.
const DefaultTimeout = 10 * time.Second

const (
	minTimeout          = 100 * time.Millisecond
	maxTimeout          = math.MaxInt32 * time.Millisecond
	maxDigest           = 4096
	maxID               = 1024
	defaultServerBuffer = 1<<20 - 1
)

// Option configures [Open].
type Option func(*config) error

type config = queue.Config

func configure(connect string, options []Option) (*config, error) {
	host, _ := os.Hostname() // only a label
	c := &config{Owner: order.Owner{ID: fmt.Sprintf("%s:%d", host, os.Getpid()), Host: host, PID: os.Getpid()}}
	c.Timeout, c.Log, c.Metrics, c.ServerBuffer = DefaultTimeout, zap.NewNop(), metrics.Nop{}, defaultServerBuffer
	c.Clock, c.Dial = clock.System(), new(net.Dialer).DialContext
	names, chroot, err := zpath.ParseConnect(connect)
	if err != nil {
		return nil, err
	}
	c.Servers, c.Chroot = zkconn.NewDirectory(names, net.DefaultResolver.LookupHost), chroot
	for _, option := range options {
		if err := option(c); err != nil {
			return nil, fmt.Errorf("%w: %w", errs.ErrInvalidArgument, err)
		}
	}
	if c.ACL == nil {
		c.ACL = defaultACL(c)
	}
	return c, nil
}

// WithTimeout asks for a session timeout, which is how long a crashed holder keeps
// its locks. Servers grant only values in their own range, by default 4 to 40 s;
// everything then follows the granted value, which [Session.Timeout] returns.
func WithTimeout(timeout time.Duration) Option {
	return func(c *config) error {
		if timeout < minTimeout || timeout > maxTimeout {
			return fmt.Errorf("the session timeout %v is not between %v and 24 days", timeout, minTimeout)
		}
		c.Timeout = timeout
		return nil
	}
}

// WithID names this participant in its nodes, for zkctl and for leader.Info. The
// default, also for an empty id, is host:pid. The limit is 1,024 bytes.
func WithID(id string) Option {
	return func(c *config) error {
		if len(id) > maxID {
			return fmt.Errorf("the id has %d bytes, and the limit is %d", len(id), maxID)
		}
		if id != "" {
			c.Owner.ID = id
		}
		return nil
	}
}

// WithLogger logs changes of state and lost holds, and failed connection attempts at debug level.
// Without a logger, lost holds, failed jobs and other warnings about a path go to slog.Default.
func WithLogger(log *zap.Logger) Option {
	return func(c *config) error {
		if log != nil {
			c.Log, c.HasLogger = log, true
		}
		return nil
	}
}

// WithSlog is [WithLogger] for the standard library's logger.
func WithSlog(log *slog.Logger) Option {
	if log == nil {
		return WithLogger(nil)
	}
	return WithLogger(zap.New(slogCore{log.Handler()}))
}

// WithTracer reports each wait and hold under its caller's context. Package metrics/tracing
// makes OpenTelemetry spans of them.
func WithTracer(tracer metrics.Tracer) Option {
	return func(c *config) error {
		c.Tracer = tracer
		return nil
	}
}

// WithBackgroundConnect makes [Open] return at once, so that a service can start while ZooKeeper
// is down. Open then fails only for a bad argument. Until a server answers, the state is [Connecting],
// [Session.Health] says why, and calls behave as in any outage. If the servers refuse the
// credentials, Health and every call return recipes.ErrPermission, and the session keeps trying.
func WithBackgroundConnect() Option {
	return func(c *config) error {
		c.Background = true
		return nil
	}
}

// WithMetrics reports waits, holds, losses, reconnects, the lease and batch sizes.
func WithMetrics(recorder metrics.Recorder) Option {
	return func(c *config) error {
		if recorder != nil {
			c.Metrics = recorder
		}
		return nil
	}
}

// WithStrictOrder gives every call a node of its own. By default, calls for one lock
// that start within 10 ms share a node, which is many times faster under contention
// but lets a call pass one that started up to 10 ms before it.
func WithStrictOrder() Option {
	return func(c *config) error {
		c.Strict = true
		return nil
	}
}

// WithServerBuffer declares the servers' jute.maxbuffer, 4,096 bytes or more, if it is not
// the default of 1 MiB. Each request must fit that buffer, and so must the paths of a
// session's nodes together, so calls beyond it get recipes.ErrLimit. The default has
// room for about 13,000 locks with paths of 20 bytes.
func WithServerBuffer(bytes int) Option {
	return func(c *config) error {
		if bytes < zkconn.MinServerBuffer {
			return fmt.Errorf("a server buffer of %d bytes is below the least that works, %d", bytes, zkconn.MinServerBuffer)
		}
		c.ServerBuffer = bytes
		return nil
	}
}

// WithDialer makes connections with dial, such as a proxy's or that of a zktest.Link. It gets each
// host:port as the connect string has it: names are not looked up. TLS, if any, runs on top.
// It must return when its context ends.
func WithDialer(dial func(ctx context.Context, network, address string) (net.Conn, error)) Option {
	return func(c *config) error {
		if dial == nil {
			return errors.New("the dialer is nil")
		}
		c.Dial, c.Servers = dial, c.Servers.Unresolved()
		return nil
	}
}

// WithTLS connects over TLS. Without a ServerName, each server is verified against
// its name in the connect string. A client certificate counts as authentication:
// see [WithACL].
func WithTLS(tlsConfig *tls.Config) Option {
	return func(c *config) error {
		c.TLS = cmp.Or(tlsConfig.Clone(), new(tls.Config)) // never fall back to plain text
		return nil
	}
}

// WithDigestAuth authenticates with ZooKeeper's digest scheme, on every connection.
// The scheme sends the password as it is, so use it with [WithTLS]. It is not SASL: for that, see [WithSASLDigest].
func WithDigestAuth(user, password string) Option {
	return func(c *config) error {
		// Neither is quoted: the user may be a mistyped user:password.
		if user == "" || strings.Contains(user, ":") {
			return errors.New("the digest user is empty or contains a colon")
		}
		c.Digest = user + ":" + password
		if len(c.Digest) > maxDigest {
			return fmt.Errorf("the digest user and password have over %d bytes", maxDigest)
		}
		return nil
	}
}
