//go:build unix

package zkctl

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testserver"
	"github.com/zkrecipes/zkrecipes/zktest"
)

func TestScriptsWithDigestMD5(t *testing.T) {
	t.Parallel()
	e := zktest.Start(t, zktest.WithRequiredSASL(), zktest.WithSASLUser("ops", "hunter2"), zktest.WithSASLUser("guest", "guest"))
	runScripts(t, "testdata/digest", func(env *testscript.Env) { env.Setenv("ZKCTL_SERVERS", e.ConnectString()) }, commands{})
}

// The server is of another realm than the client.
func TestScriptsWithKerberos(t *testing.T) {
	t.Parallel()
	kdc, err := testserver.StartKDC(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, kdc.Close()) })
	const server = "zk/ensemble@" + testserver.TrustingRealm
	serverKeytab, err := kdc.Add(server)
	require.NoError(t, err)
	keytab, err := kdc.Add("ops")
	require.NoError(t, err)
	cache := filepath.Join(t.TempDir(), "cache")
	require.NoError(t, kdc.Kinit("ops", keytab, cache))

	e := zktest.Start(t, zktest.WithRequiredSASL(), zktest.WithKerberos(server, serverKeytab))
	runScripts(t, "testdata/kerberos", func(env *testscript.Env) {
		env.Setenv("ZKCTL_SERVERS", e.ConnectString())
		env.Setenv("KRB5_CONFIG", kdc.Config())
		env.Setenv("KRB5CCNAME", "FILE:"+cache)
		env.Setenv("KEYTAB", keytab)
		env.Setenv("SERVICE", server)
	}, commands{})
}
