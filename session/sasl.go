package session

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/zkrecipes/zkrecipes/internal/sasl"
)

// maxSASLUser keeps a DIGEST-MD5 response within its 4,096 bytes, even if all must be escaped.
const maxSASLUser = 1024

// SASLMechanism readies the authentication of one connection, such as by getting a ticket.
// Package session/kerberos makes one.
//
// host is the server as the connect string names it, without the port. The mechanism must return
// when ctx ends, and be safe for concurrent use. An error of its own or of its exchange that matches
// recipes.ErrPermission is a refusal, which fails [Open]. After any other the session tries again.
// Errors are logged, so they must hold no secret.
type SASLMechanism func(ctx context.Context, host string) (SASLExchange, error)

// SASLExchange authenticates one connection, straight after ZooKeeper's handshake. It must wait
// for nothing but send, which gives the server a token and returns the server's, or an error that
// matches recipes.ErrPermission if it is rejected. A server without SASL answers any token with
// an empty one, so the exchange must check the server's proof.
type SASLExchange = func(send func(token []byte) ([]byte, error)) error

// WithSASL authenticates every connection with mechanism. ZooKeeper's SASL neither
// encrypts nor signs what follows: for that, add [WithTLS]. See also [WithACL].
func WithSASL(mechanism SASLMechanism) Option {
	return func(c *config) error {
		if mechanism == nil {
			return errors.New("the SASL mechanism is nil")
		}
		c.SASL = sasl.Mechanism(mechanism)
		return nil
	}
}

// WithSASLDigest is [WithSASL] with DIGEST-MD5, for a user in the servers' JAAS file.
// The password is not sent, and each server must prove that it knows it.
func WithSASLDigest(user, password string) Option {
	return func(c *config) error {
		// Neither is quoted: the user may be a mistyped user:password.
		switch {
		case user == "" || password == "":
			return errors.New("the SASL user or password is empty")
		case strings.Contains(user, ":"): // which the server would log
			return errors.New("the SASL user contains a colon")
		case len(user) > maxSASLUser:
			return fmt.Errorf("the SASL user has over %d bytes", maxSASLUser)
		case !utf8.ValidString(user) || !utf8.ValidString(password):
			return errors.New("the SASL user or password is not UTF-8")
		}
		c.SASL = sasl.DigestMD5(user, password)
		return nil
	}
}
