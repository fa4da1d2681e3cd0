//go:build unix

package zkctl

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// selfSigned returns a certificate for 127.0.0.1 with its key, in PEM.
func selfSigned(t *testing.T, until time.Time) []byte {
	public, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{NotBefore: until.Add(-24 * time.Hour), NotAfter: until, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	require.NoError(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	return append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})...)
}

// tlsFront puts mutual TLS before a link. One certificate is its own, the client's, and the authority of both.
type tlsFront struct {
	net.Listener
	link   *zktest.Link
	config atomic.Pointer[tls.Config]
}

func newTLSFront(t *testing.T) *tlsFront {
	f := &tlsFront{link: ensemble.Link()}
	var err error
	f.Listener, err = tls.Listen("tcp", "127.0.0.1:0", &tls.Config{
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return f.config.Load(), nil },
	})
	require.NoError(t, err)
	t.Cleanup(func() { _ = f.Close() })
	go func() {
		for client, err := f.Accept(); err == nil; client, err = f.Accept() {
			go f.relay(client)
		}
	}()
	return f
}

func (f *tlsFront) relay(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", f.link.ConnectString())
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

// restart hangs up, and from then on takes only this certificate.
func (f *tlsFront) restart(t *testing.T, identity []byte) {
	pair, err := tls.X509KeyPair(identity, identity)
	require.NoError(t, err)
	pool := x509.NewCertPool()
	pool.AddCert(pair.Leaf)
	f.config.Store(&tls.Config{Certificates: []tls.Certificate{pair}, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert})
	f.link.Reset()
}

func TestTLSFilesAreReadAtEachDial(t *testing.T) {
	t.Parallel()
	front, dir := newTLSFront(t), t.TempDir()
	ca, cert := filepath.Join(dir, "ca.pem"), filepath.Join(dir, "client.pem")
	renew := func() []byte {
		identity := selfSigned(t, time.Now().Add(time.Hour))
		require.NoError(t, errors.Join(os.WriteFile(ca, identity, 0o600), os.WriteFile(cert, identity, 0o600)))
		return identity
	}
	front.restart(t, renew())
	auth := filepath.Join(dir, "auth") // the server behind the front sees no certificate, and the ACL needs an identity
	require.NoError(t, os.WriteFile(auth, []byte("ops:hunter2"), 0o600))
	h := hold(t, ": > ready; exec sleep 60",
		"--verbose", "--servers", front.Addr().String()+"/renewal", "--auth-file", auth, "--tls-ca", ca, "--tls-cert", cert)
	connections := func(n int) {
		testkit.Until(t, "it has connected again", func() bool { return strings.Count(h.stderr(), "connected to") == n })
	}
	front.restart(t, renew())
	connections(2)

	require.NoError(t, os.WriteFile(cert, nil, 0o600)) // a renewal that is half done
	front.link.Reset()
	connections(3)
	require.Contains(t, h.stderr(), "using the files as they were")

	require.NoError(t, os.WriteFile(cert, selfSigned(t, time.Now().Add(-time.Hour)), 0o600))
	front.link.Reset()
	require.Equal(t, exitLost, h.exitCode())
	require.Regexp(t, `(?s)holding .*session reconnecting.*the certificate in \S+client.pem expired at .*lock lost`, h.stderr())
	require.Equal(t, 1, strings.Count(h.stderr(), "expired at"))
}
