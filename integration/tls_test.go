package integration

import (
	"crypto/tls"
	"crypto/x509"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// requireRefusedAtOnce gives Open minutes, so it returns in time only if it does not retry.
func (s *scene) requireRefusedAtOnce(options ...session.Option) error {
	s.t.Helper()
	return refusal(s.ctx, s.t, opening(s.on.ConnectString(), append(options, session.WithTimeout(quiet))...), recipes.ErrPermission)
}

// throughFaults checks a hold of c on its first connection, after a reconnect, and after an expiry.
func (c *client) throughFaults(check func(*recipes.Hold)) {
	s := c.scene
	for _, fault := range []func(){func() {}, c.reset, c.expire} {
		fault()
		h := s.hold(c.mutex().Lock)
		check(h)
		s.unlock(h)
	}
}

func (s *scene) aclOf(path string) []zk.ACL {
	s.t.Helper()
	require.NotNil(s.t, s.stat(path))
	acl, _, err := s.witness.GetACL(path)
	require.NoError(s.t, err)
	return acl
}

func TestOnAServerThatDemandsTLSAndCredentials(t *testing.T) {
	t.Parallel()
	e := zktest.Start(t, zktest.WithTLS(), zktest.WithRequiredAuth())
	trusting := func(change func(*tls.Config)) session.Option {
		config := tlsOf(e)
		change(config)
		return session.WithTLS(config)
	}
	t.Run("both stay in force through a reconnect and an expiry", func(t *testing.T) {
		s := beginOn(t, e)
		require.NoError(t, s.witness.AddAuth("digest", []byte("stranger:password")))
		s.client(withAnna).throughFaults(s.requireProtected)
	})
	t.Run("the server is verified by its name in the connect string", func(t *testing.T) {
		s := beginOn(t, e)
		require.NoError(t, s.client(withAnna, trusting(func(c *tls.Config) { c.ServerName = "" })).Health())
	})
	t.Run("an untrusted or misnamed server is refused", func(t *testing.T) {
		s := beginOn(t, e)
		for _, option := range []session.Option{
			trusting(func(c *tls.Config) { c.RootCAs = x509.NewCertPool() }),
			trusting(func(c *tls.Config) { c.ServerName = "other.invalid" }),
			session.WithTLS(nil),
		} {
			require.NotContains(t, s.requireRefusedAtOnce(withAnna, option).Error(), password)
		}
	})
	t.Run("a client without credentials is refused", func(t *testing.T) {
		require.ErrorContains(t, beginOn(t, e).requireRefusedAtOnce(session.WithTLS(tlsOf(e))), "authentication")
	})
	t.Run("a client without TLS gets no session", func(t *testing.T) {
		refused(t.Context(), t, opening(e.ConnectString(), withAnna, session.WithTimeout(time.Second)), recipes.ErrUnavailable)
	})
}

func TestOnAServerThatDemandsACertificate(t *testing.T) {
	t.Parallel()
	e := zktest.Start(t, zktest.WithMutualTLS())
	t.Run("the certificate owns the nodes through a reconnect and an expiry", func(t *testing.T) {
		s := beginOn(t, e)
		s.client().throughFaults(func(h *recipes.Hold) {
			for _, node := range []string{s.path, h.Node()} {
				rights := map[string]int32{}
				for _, entry := range s.aclOf(node) {
					rights[entry.Scheme] = entry.Perms
				}
				require.Equal(t, map[string]int32{"x509": zk.PermAll, "world": zk.PermRead}, rights)
			}
		})
	})
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		t.Run("a client without one is refused at "+tls.VersionName(version)+" or below", func(t *testing.T) {
			config := tlsOf(e)
			config.Certificates, config.MaxVersion = nil, version
			require.ErrorContains(t, beginOn(t, e).requireRefusedAtOnce(session.WithTLS(config)), e.ConnectString())
		})
	}
	t.Run("the lease needs no right to read the root", func(t *testing.T) {
		s := beginOn(t, e)
		_, err := s.witness.SetACL("/", zk.WorldACL(zk.PermCreate|zk.PermDelete), -1)
		require.NoError(t, err)
		require.NoError(t, s.aged(s.hold(s.client(withShort).mutex().Lock)).Unlock())
	})
}

func TestTLSNeverFallsBackToPlainText(t *testing.T) {
	t.Parallel()
	refused(t.Context(), t, opening(ensemble.ConnectString(), session.WithTLS(nil), session.WithTimeout(time.Second)), recipes.ErrUnavailable)
}
