package cli

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
)

type tlsFlags struct {
	on                        bool
	ca, cert, key, serverName string
}

// tlsFiles reads the files of the TLS flags anew for each connection, since a lock can outlast a certificate.
type tlsFiles struct {
	tlsFlags
	warn func(string)

	mu     sync.Mutex
	good   *tls.Config       // from the last time that they could be read
	pipes  map[string][]byte // which can be read only once
	warned string
}

// open fails if the files cannot be used now.
func (t tlsFlags) open(warn func(string)) (f *tlsFiles, err error) {
	f = &tlsFiles{tlsFlags: t, warn: warn, pipes: map[string][]byte{}}
	f.good, err = f.load()
	return f, err
}

// latest falls back on the last good settings, as it may find a renewal half done.
func (f *tlsFiles) latest() *tls.Config {
	f.mu.Lock()
	defer f.mu.Unlock()
	warning := ""
	config, err := f.load()
	if err != nil {
		warning = err.Error() + "; using the files as they were"
	} else {
		f.good = config
	}
	for _, pair := range f.good.Certificates {
		if end := pair.Leaf.NotAfter; err == nil && time.Now().After(end) {
			warning = fmt.Sprintf("the certificate in %s expired at %s", f.cert, end.Format(time.RFC3339))
		}
	}
	if warning != "" && warning != f.warned {
		f.warn(warning)
	}
	f.warned = warning
	return f.good
}

func (f *tlsFiles) load() (*tls.Config, error) {
	config := &tls.Config{ServerName: f.serverName}
	if f.ca != "" {
		pem, err := f.read(f.ca)
		if err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		found := config.RootCAs.AppendCertsFromPEM(pem)
		if !found {
			return nil, fmt.Errorf("--tls-ca: %s has no PEM certificate; %s", f.ca, convertHint)
		}
	}
	if f.cert == "" && f.key != "" {
		return nil, errors.New("--tls-key needs --tls-cert")
	} else if f.cert == "" {
		return config, nil
	}
	pair, err := f.loadPair()
	config.Certificates = []tls.Certificate{pair}
	return config, err
}

const convertHint = "DER, PKCS #12 and JKS files must be converted"

func (f *tlsFiles) loadPair() (none tls.Certificate, _ error) {
	cert, err := f.read(f.cert)
	if err != nil {
		return none, fmt.Errorf("--tls-cert: %w", err)
	}
	key, err := f.read(cmp.Or(f.key, f.cert))
	if err != nil { // not named, as it may be the key itself
		return none, fmt.Errorf("cannot read the file of --tls-key: %w", cmp.Or(errors.Unwrap(err), err))
	}
	pair, err := tls.X509KeyPair(cert, key)
	has := func(text []byte, mark string) bool { return bytes.Contains(text, []byte(mark)) }
	switch {
	case err == nil:
		pair.Leaf, err = x509.ParseCertificate(pair.Certificate[0])
		return pair, err
	case has(key, "BEGIN ENCRYPTED PRIVATE KEY"), has(key, "Proc-Type: 4,ENCRYPTED"):
		return none, errors.New("the client's key is encrypted, and zkctl takes no passphrase; 'openssl pkey -in FILE' decrypts it")
	case !has(cert, "-----BEGIN "), !has(key, "-----BEGIN "):
		return none, errors.New("--tls-cert and --tls-key take PEM files; " + convertHint)
	case f.key == "" && !has(key, "PRIVATE KEY"):
		return none, fmt.Errorf("--tls-cert: %s has no key, so --tls-key must name one", f.cert)
	}
	return none, fmt.Errorf("--tls-cert and --tls-key: %w", err)
}

func (f *tlsFiles) read(name string) ([]byte, error) {
	if text, isPipe := f.pipes[name]; isPipe {
		return text, nil
	}
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	text, err := readText(name)
	if err == nil && !info.Mode().IsRegular() {
		f.pipes[name] = text
	}
	return text, err
}
