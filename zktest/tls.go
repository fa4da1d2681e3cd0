package zktest

import (
	"crypto/tls"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/zkrecipes/zkrecipes/zktest/internal/certs"
	"github.com/zkrecipes/zkrecipes/zktest/internal/port"
)

// ClientTLS is what a client needs to reach an ensemble that demands TLS.
type ClientTLS struct {
	// Config trusts the servers and, under WithMutualTLS, has a client certificate.
	Config *tls.Config
	// CAFile, CertFile and KeyFile hold the same in PEM, until the ensemble is
	// closed. The last two are empty without WithMutualTLS.
	CAFile, CertFile, KeyFile string
}

// TLS returns a new copy of the client's TLS settings, or nil if the ensemble
// was started with neither WithTLS nor WithMutualTLS.
func (e *Ensemble) TLS() *ClientTLS {
	s := e.security
	if s == nil {
		return nil
	}
	client := s.files
	client.Config = &tls.Config{RootCAs: s.Pool(), ServerName: port.Loopback, MinVersion: tls.VersionTLS12}
	if s.mutual {
		client.Config.Certificates = []tls.Certificate{s.Client.Certificate}
	}
	return &client
}

type security struct {
	*certs.Set
	mutual bool
	files  ClientTLS
}

// secure generates the certificates, if TLS was asked for.
func (e *Ensemble) secure() error {
	if !e.settings.tls {
		return nil
	}
	set, err := certs.New()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "zktest-tls-")
	if err != nil {
		return err
	}
	e.onClose(func() error { return os.RemoveAll(dir) })
	write := func(name string, data []byte) string {
		name = filepath.Join(dir, name)
		err = errors.Join(err, os.WriteFile(name, data, 0o600))
		return name
	}
	s := &security{Set: set, mutual: e.settings.mutual}
	s.files.CAFile = write("ca.pem", set.CA.CertPEM)
	if s.mutual {
		s.files.CertFile = write("client.pem", set.Client.CertPEM)
		s.files.KeyFile = write("client-key.pem", set.Client.KeyPEM)
	}
	e.security = s
	return err
}

// addTo adds a server's side of TLS to its configuration and files.
func (s *security) addTo(config map[string]string, files map[string][]byte) {
	files["ca.pem"] = s.CA.CertPEM
	files["server.pem"] = slices.Concat(s.Server.KeyPEM, s.Server.CertPEM)
	config["serverCnxnFactory"] = "org.apache.zookeeper.server.NettyServerCnxnFactory"
	config["ssl.trustStore.location"] = "ca.pem"
	config["ssl.keyStore.location"] = "server.pem"
	config["ssl.hostnameVerification"] = "false" // of clients, whose address Docker rewrites
	config["ssl.clientAuth"] = "none"
	if s.mutual {
		config["ssl.clientAuth"] = "need"
	}
}

// linkConfig lets a link stand in for a server, since it must read the traffic.
func (s *security) linkConfig() *tls.Config {
	if s == nil {
		return nil
	}
	config := &tls.Config{Certificates: []tls.Certificate{s.Server.Certificate}, MinVersion: tls.VersionTLS12}
	if s.mutual {
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, s.Pool()
	}
	return config
}
