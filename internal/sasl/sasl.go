// Package sasl has what ZooKeeper's SASL mechanisms share, and the mechanism DIGEST-MD5.
package sasl

import (
	"context"
	"errors"
	"fmt"

	"github.com/zkrecipes/zkrecipes/internal/errs"
)

// Mechanism readies the Exchange for one connection to host. Package session documents it.
// It is a function, so that printing a configuration cannot show its secrets.
type Mechanism func(ctx context.Context, host string) (Exchange, error)

// Exchange authenticates one connection.
type Exchange = func(Send) error

// Send gives the server a token, and returns the server's.
type Send = func(token []byte) ([]byte, error)

var (
	// ErrRejected is Send's error when the server refuses a token. It never says why.
	ErrRejected = fmt.Errorf("%w: the server rejected SASL authentication", errs.ErrPermission)
	// ErrNotOffered is for an empty answer to the first token: a server without SASL calls that success.
	ErrNotOffered = fmt.Errorf("%w: the server did not take up SASL; its JAAS file needs a Server section for the mechanism", errs.ErrPermission)
	// ErrUnproven is for a server that has not shown that it knows the secret.
	ErrUnproven = fmt.Errorf("%w: the server did not prove itself in SASL", errs.ErrPermission)
)

// Explain adds what it means to err, if that is ErrRejected.
func Explain(err error, meaning string) error {
	if errors.Is(err, ErrRejected) {
		return fmt.Errorf("%w: %s", err, meaning)
	}
	return err
}
