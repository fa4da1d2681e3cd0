// Package kerberos authenticates a session with Kerberos, SASL's mechanism GSSAPI.
// It is a package of its own so that only its users link gokrb5. It needs no cgo.
//
// A service ticket is kept in memory until it expires or a server rejects it, and a reconnect
// with it needs no KDC. For each new ticket the keytab or ticket cache is read again, so either
// may be replaced while the program runs. A KDC that does not answer counts as an outage,
// and one that refuses as recipes.ErrPermission. Sessions may share a mechanism, and its tickets.
package kerberos

import (
	"fmt"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/session"
)

// Option configures [FromKeytab] and [FromCache].
type Option func(*settings)

type settings struct{ config, service string }

// WithConfig names krb5.conf, or several such files as PATH names directories.
// The default, also for "", is $KRB5_CONFIG, and then /etc/krb5.conf.
func WithConfig(path string) Option { return func(s *settings) { s.config = path } }

// WithService names the servers' principal, as "name", "name/host" or either with "@REALM".
// The name defaults to "zookeeper". The host, if it is missing or "_HOST", is each server's name in
// the connect string, which is not looked up. The realm defaults to the host's in krb5.conf, and then to the client's.
func WithService(principal string) Option { return func(s *settings) { s.service = principal } }

// FromKeytab returns a mechanism for [session.WithSASL] that logs in as principal, whose keys are in
// the file at path. The principal may be empty if the keytab has only one, and needs no realm if the
// keytab has it in only one. FromKeytab asks no KDC, and its errors match recipes.ErrInvalidArgument.
func FromKeytab(path, principal string, options ...Option) (session.SASLMechanism, error) {
	return newMechanism(options, func(profile) (source, error) { return openKeytab(path, principal) })
}

// FromCache returns a mechanism for [session.WithSASL] that uses the tickets which kinit left in a file.
// The default name, for "", is $KRB5CCNAME, then default_ccache_name in krb5.conf, and then /tmp/krb5cc_UID.
// Something else must renew that cache, for the same principal. FromCache asks no KDC, and
// its errors match recipes.ErrInvalidArgument.
func FromCache(name string, options ...Option) (session.SASLMechanism, error) {
	return newMechanism(options, func(p profile) (source, error) { return openCache(name, p) })
}

func newMechanism(options []Option, open func(profile) (source, error)) (session.SASLMechanism, error) {
	var s settings
	for _, option := range options {
		option(&s)
	}
	t, err := newTickets(s, open)
	if err != nil {
		return nil, fmt.Errorf("%w: Kerberos: %w", errs.ErrInvalidArgument, err)
	}
	return t.mechanism, nil
}
