// Package certs makes a throwaway authority with a server and a client certificate.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// An Identity is a certificate with its key.
type Identity struct {
	tls.Certificate
	CertPEM, KeyPEM []byte
}

// A Set is an authority and the two identities that it signed. The server's is
// valid for localhost.
type Set struct{ CA, Server, Client Identity }

// New generates a Set.
func New() (*Set, error) {
	var set Set
	var err error
	set.CA, err = issue("zktest CA", nil)
	if err != nil {
		return nil, err
	}
	set.Server, err = issue("zktest server", &set.CA)
	if err != nil {
		return nil, err
	}
	set.Client, err = issue("zktest client", &set.CA)
	return &set, err
}

// Pool returns a pool that trusts the authority alone.
func (s *Set) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(s.CA.Leaf)
	return pool
}

// issue makes an identity signed by ca, or with none an authority.
func issue(name string, ca *Identity) (Identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Identity{}, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(0, 1, 0),
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageDigitalSignature,
	}
	if ca == nil {
		template.IsCA, template.KeyUsage = true, x509.KeyUsageCertSign
		ca = &Identity{Certificate: tls.Certificate{Leaf: template, PrivateKey: key}}
	} else {
		template.DNSNames = []string{"localhost"}
		template.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey)
	if err != nil {
		return Identity{}, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return Identity{}, err
	}
	id := Identity{
		CertPEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		KeyPEM:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	}
	id.Certificate, err = tls.X509KeyPair(id.CertPEM, id.KeyPEM)
	return id, err
}
