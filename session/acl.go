package session

import (
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"hash"

	"github.com/zkrecipes/zkrecipes/internal/zkconn"
)

// Perm is a set of ZooKeeper permissions. Creating and deleting a node are
// permissions on its parent.
type Perm int32

// The permissions.
const (
	PermRead Perm = 1 << iota
	PermWrite
	PermCreate
	PermDelete
	PermAdmin
	PermAll = PermRead | PermWrite | PermCreate | PermDelete | PermAdmin
)

// ACL grants permissions to one identity, such as scheme "x509" and a
// certificate's subject, scheme "sasl" and a user or principal, or scheme "ip" and a network.
type ACL struct {
	Perms  Perm
	Scheme string
	ID     string
}

// WorldACL grants perms to everybody.
func WorldACL(perms Perm) ACL { return ACL{perms, "world", "anyone"} }

// CreatorACL grants perms to the identities with which the session has authenticated.
func CreatorACL(perms Perm) ACL { return ACL{perms, "auth", ""} }

// DigestACL grants perms to those who authenticate with this user and password, on servers
// that digest with SHA-1, as they do by default.
func DigestACL(perms Perm, user, password string) ACL {
	return DigestACLWith(sha1.New(), perms, user, password)
}

// DigestACLWith is [DigestACL] for servers that set DigestAuthenticationProvider.digestAlg.
// It takes a hash of that algorithm, such as sha256.New().
func DigestACLWith(algorithm hash.Hash, perms Perm, user, password string) ACL {
	algorithm.Reset()
	algorithm.Write([]byte(user + ":" + password))
	return ACL{perms, "digest", user + ":" + base64.StdEncoding.EncodeToString(algorithm.Sum(nil))}
}

// WithACL sets the ACL of every node and path that the session creates.
//
// By default a session with a digest, SASL or a client certificate grants all to its own
// identity and only reading to others, so that a stranger cannot break its locks.
// Clients with different identities need an ACL that names them all. A session that
// does not authenticate grants all to everybody.
func WithACL(acl ...ACL) Option {
	return func(c *config) error {
		if len(acl) == 0 {
			return errors.New("the ACL is empty")
		}
		c.ACL = wireACL(acl...)
		return nil
	}
}

func defaultACL(c *config) []zkconn.ACL {
	if c.Digest != "" || c.SASL != nil || c.TLS != nil && (len(c.TLS.Certificates) > 0 || c.TLS.GetClientCertificate != nil) {
		return wireACL(CreatorACL(PermAll), WorldACL(PermRead))
	}
	return wireACL(WorldACL(PermAll))
}

func wireACL(acl ...ACL) []zkconn.ACL {
	wire := make([]zkconn.ACL, len(acl))
	for i, entry := range acl {
		wire[i] = zkconn.ACL{Perms: int32(entry.Perms), Scheme: entry.Scheme, ID: entry.ID}
	}
	return wire
}
