package integration

import (
	"crypto/tls"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

func requireOpenFailsWith(t *testing.T, expectedCause, connect string, options ...session.Option) {
	err := refusal(t.Context(), t, opening(connect, append(options, session.WithTimeout(short))...), recipes.ErrUnavailable)
	require.ErrorContains(t, err, expectedCause)
}

func TestOpenNamesWhyAServerClosesTheConnection(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(*testing.T){
		"TLS to a plaintext port": func(t *testing.T) {
			requireOpenFailsWith(t, "the port is plaintext", ensemble.ConnectString(), session.WithTLS(new(tls.Config)))
		},
		"plaintext to a TLS port": func(t *testing.T) {
			requireOpenFailsWith(t, "the port requires TLS", zktest.Start(t, zktest.WithTLS()).ConnectString())
		},
		"maxClientCnxns": func(t *testing.T) {
			e := zktest.Start(t, zktest.WithConfig("maxClientCnxns", "1"))
			testkit.Open(t, e.ConnectString(), session.WithTimeout(time.Minute))
			requireOpenFailsWith(t, "maxClientCnxns", e.ConnectString())
		},
		"no quorum": func(t *testing.T) {
			servers := zktest.Start(t, zktest.WithServers(3)).Servers()
			require.NoError(t, servers[1].Stop())
			require.NoError(t, servers[2].Stop())
			testkit.Until(t, "the last server stops serving", func() bool {
				_, err := servers[0].Stats()
				return err != nil
			})
			requireOpenFailsWith(t, "no quorum", servers[0].Addr())
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func TestDigestMD5NamesFIPSMode(t *testing.T) {
	t.Parallel()
	e := zktest.Start(t, zktest.WithSASLUser("anna", password), zktest.WithProperty("zookeeper.fips-mode", "true"))
	stats, err := e.Servers()[0].Stats()
	require.NoError(t, err)
	if !testkit.IsServerAtLeast(stats.Version, "3.8.5", "3.9.4") { // older FIPS modes do not affect SASL
		testkit.Open(t, e.ConnectString(), withSASLAnna)
		return
	}
	require.ErrorContains(t, refusal(t.Context(), t, opening(e.ConnectString(), withSASLAnna), recipes.ErrPermission), "FIPS mode")
}
