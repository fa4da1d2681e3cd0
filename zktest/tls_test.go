package zktest_test

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"os"
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/zktest"
)

func TestTLS(t *testing.T) {
	t.Parallel()
	e := zktest.Start(t, zktest.WithTLS())
	require.Empty(t, e.TLS().Config.Certificates)
	for _, addr := range []string{e.ConnectString(), e.Link().ConnectString()} {
		require.True(t, exists(t, connect(t, addr, soon, e.TLS().Config), "/"))
		require.NotEqual(t, "imok", receive(t, say(t, addr, "ruok\n")), "plain TCP is turned away")
	}
}

func TestMutualTLSAndRequiredAuth(t *testing.T) {
	t.Parallel()
	e := zktest.Start(t, zktest.WithMutualTLS(), zktest.WithRequiredAuth())
	link := e.Link()

	ca, err := os.ReadFile(e.TLS().CAFile)
	require.NoError(t, err)
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	require.True(t, config.RootCAs.AppendCertsFromPEM(ca))
	for _, addr := range []string{e.ConnectString(), link.ConnectString()} {
		require.NotEqual(t, "imok", secureRuok(addr, config), "a client without a certificate is turned away")
	}
	cert, err := tls.LoadX509KeyPair(e.TLS().CertFile, e.TLS().KeyFile)
	require.NoError(t, err)
	config.Certificates = []tls.Certificate{cert}
	require.Equal(t, "imok", secureRuok(e.ConnectString(), config))

	stranger := connect(t, e.ConnectString(), soon, config)
	require.Error(t, receive(t, ask(stranger)), "a client without credentials is turned away")
	stranger.Close()

	conn := connect(t, link.ConnectString(), soon, e.TLS().Config)
	require.NoError(t, conn.AddAuth("digest", []byte("user:password")))
	create(t, conn, "/secure", zk.FlagEphemeral)
	require.NoError(t, link.Expire())
	require.Zero(t, stats(t, e.Servers()[0]).Ephemerals)
}

func secureRuok(addr string, config *tls.Config) string {
	conn, err := tls.Dial("tcp", addr, config)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = conn.Close() }()
	_, _ = io.WriteString(conn, "ruok")
	said, _ := io.ReadAll(conn)
	return string(said)
}
