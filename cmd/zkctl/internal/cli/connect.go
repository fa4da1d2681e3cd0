package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

const (
	defaultServers   = "127.0.0.1:2181"
	otherServersHint = "--servers or ZKCTL_SERVERS names another ensemble"
)

// connection is how to reach the ensemble.
type connection struct {
	flags    *pflag.FlagSet
	servers  string
	timeout  duration
	authFile string
	sasl     mechanism
	kerberos kerberosFlags
	tls      tlsFlags
	warn     func(string)
}

func (c *connection) addFlags(f *pflag.FlagSet) {
	c.flags, c.timeout = f, duration(session.DefaultTimeout)
	f.StringVar(&c.servers, "servers", defaultServers, "the ensemble, as `host:port,...[/chroot]`")
	f.Var(&c.timeout, "session-timeout", "how long a dead holder keeps its lock, and how long to try to connect")
	f.StringVar(&c.authFile, "auth-file", "", "`file` with user:password, for digest authentication or --sasl digest-md5")
	c.addSASLFlags(f)
	f.BoolVar(&c.tls.on, "tls", false, "connect over TLS; the other TLS flags imply it")
	f.StringVar(&c.tls.ca, "tls-ca", "", "PEM `file` of the authorities to trust (default: the system's)")
	f.StringVar(&c.tls.cert, "tls-cert", "", "PEM `file` of the client's certificate")
	f.StringVar(&c.tls.key, "tls-key", "", "PEM `file` of the client's key (default: the certificate's file)")
	f.StringVar(&c.tls.serverName, "tls-server-name", "", "`name` to expect in the servers' certificates")
}

// readVariables fills in the flags that were not given.
func (c *connection) readVariables() (err error) {
	c.flags.VisitAll(func(f *pflag.Flag) {
		name := "ZKCTL_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		if value := strings.TrimSpace(os.Getenv(name)); value != "" && !f.Changed {
			if invalid := f.Value.Set(value); invalid != nil {
				err = usagef("invalid value %q of %s: %w", value, name, invalid)
			}
		}
	})
	return err
}

// settings returns the options that the flags and variables stand for, and the TLS settings among them, if any.
func (c *connection) settings() (options []session.Option, secure *tls.Config, _ error) {
	if err := c.readVariables(); err != nil {
		return nil, nil, err
	}
	// zkctl reports a lost lock in its own message.
	options = append(options, session.WithTimeout(c.timeout.Duration()), session.WithLogger(zap.NewNop()))
	if c.tls != (tlsFlags{}) {
		files, err := c.tls.open(c.warn)
		if err != nil {
			return nil, nil, usageError{err}
		}
		secure = files.good
		options = append(options, session.WithTLS(secure), func(config *queue.Config) error {
			config.LatestTLS = files.latest
			return nil
		})
	}
	option, err := c.authentication()
	if err != nil {
		return nil, nil, usageError{err}
	} else if option != nil {
		options = append(options, option)
	}
	return options, secure, nil
}

func (c *connection) open(ctx context.Context, more ...session.Option) (*session.Session, error) {
	options, _, err := c.settings()
	if err != nil {
		return nil, err
	}
	s, err := session.Open(ctx, c.servers, append(options, more...)...)
	if errors.Is(err, recipes.ErrUnavailable) && c.servers == defaultServers {
		err = fmt.Errorf("%w (%s)", err, otherServersHint)
	}
	return s, err
}

// openWithin has a session get past a silent server in time for a deadline that is nearer than its timeout.
func openWithin(d time.Duration) session.Option {
	return func(c *queue.Config) error {
		c.OpenWithin = min(d, c.Timeout)
		return nil
	}
}

// closeInHaste is for a session that holds nothing: a silent server must not delay the exit.
func closeInHaste(s *session.Session) {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		s.Close()
	}()
	select {
	case <-closed:
	case <-time.After(300 * time.Millisecond):
	}
}
