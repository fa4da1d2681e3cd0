package zkconn

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zkrecipes/zkrecipes/internal/clock"
	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/wire"
)

// Answers that callers act on.
var (
	ErrNoNode     = zk.ErrNoNode
	ErrNodeExists = zk.ErrNodeExists
	ErrNotEmpty   = zk.ErrNotEmpty
	ErrBadVersion = zk.ErrBadVersion
	// ErrInterrupted means that no answer came: a write may or may not have been applied.
	ErrInterrupted = errors.New("connection lost before the answer")
	// ErrUnmatched means that a write was applied, but its transaction is unknown.
	ErrUnmatched = errors.New("a write succeeded, but its reply was not recognized: is go-zookeeper at a version that zkrecipes does not know?")
)

// OutOfDate reports whether a write's error calls for reading again.
func OutOfDate(err error) bool {
	return errors.Is(err, ErrInterrupted) || errors.Is(err, ErrBadVersion) ||
		errors.Is(err, ErrNodeExists) || errors.Is(err, ErrNoNode) || errors.Is(err, ErrNotEmpty)
}

var (
	errLocalSession = fmt.Errorf("%w: the server gives only local sessions, which cannot own a lock's node; "+
		"set localSessionsEnabled=false, or localSessionsUpgradingEnabled=true, in zoo.cfg", errors.ErrUnsupported)
	errOldServer = fmt.Errorf("%w: the server lacks a request that zkrecipes needs; it takes ZooKeeper 3.6 or later", errors.ErrUnsupported)
)

// breather is the pause after an answer that says "not now", before anyone can ask again.
const breather = 50 * time.Millisecond

// errorOf is the error that the client would have made of a code.
func errorOf(code wire.Code) error {
	if err, known := clientErrors[code]; known {
		return err
	}
	return fmt.Errorf(unknownCode, code)
}

const unknownCode = "unknown error: %d"

var clientErrors = map[wire.Code]error{
	wire.OK: nil, wire.NoNode: zk.ErrNoNode, wire.NoAuth: zk.ErrNoAuth, wire.AuthFailed: zk.ErrAuthFailed,
	wire.SessionExpired: zk.ErrSessionExpired, wire.SessionMoved: zk.ErrSessionMoved,
}

func isOverload(code wire.Code) bool {
	return code == wire.ConnectionLoss || code == wire.OperationTimeout || code == wire.Throttled
}

// translate turns the client's error about subject, usually a path, into ours. Every
// retry passes through here, so this is where one that the server asks for is paced.
func (c *Conn) translate(err error, subject string) error {
	//nolint:errorlint // the client never wraps these
	switch err {
	case nil, ErrNoNode, ErrNodeExists, ErrNotEmpty, ErrBadVersion:
		return err
	case zk.ErrSessionExpired:
		c.end(errs.ErrExpired)
		return c.Err()
	case zk.ErrSessionMoved:
		c.link.Load().fail(err)
		return c.interrupted()
	case zk.ErrConnectionClosed, zk.ErrNoServer, zk.ErrClosing:
		return c.interrupted()
	case zk.ErrNoAuth:
		return fmt.Errorf("%w: an ACL denies access to %q", errs.ErrPermission, subject)
	case zk.ErrAuthFailed:
		return fmt.Errorf("%w: the server rejected the credentials", errs.ErrPermission)
	case zk.ErrInvalidACL:
		return fmt.Errorf("%w: the server rejected the ACL for %q; the default one needs the server to accept "+
			"the session's digest or client certificate, or to have SASLAuthenticationProvider for SASL, and session.WithACL sets another", errs.ErrPermission, subject)
	case zk.ErrNoChildrenForEphemerals:
		return fmt.Errorf("%w %q: it is under an ephemeral node", errs.ErrInvalidPath, subject)
	case zk.ErrInvalidPath, zk.ErrBadArguments:
		return fmt.Errorf("%w %q: ZooKeeper refuses it", errs.ErrInvalidPath, subject)
	}
	var code wire.Code
	_, _ = fmt.Sscanf(err.Error(), unknownCode, &code) // 0 if it is some other text
	switch {
	case isOverload(code):
		clock.Sleep(c.ctx, breather)
		return c.interrupted()
	case code == wire.Unimplemented:
		return errOldServer
	case code == wire.EphemeralOnLocalSession:
		return errLocalSession
	case code == wire.AuthRequired:
		return c.demand()
	case code == wire.QuotaExceeded:
		return fmt.Errorf("%w: the server's quota does not allow %q", errs.ErrLimit, subject)
	}
	return fmt.Errorf("%q: %w", subject, err)
}

// demand explains a server that wants credentials. It has one code for all schemes.
func (c *Conn) demand() error {
	if c.config.SASL != nil {
		return fmt.Errorf("%w: the server demands authentication by another scheme than SASL; see its enforce.auth.schemes", errs.ErrPermission)
	}
	return fmt.Errorf("%w: the server demands SASL authentication, or another scheme if its enforce.auth.schemes names one; "+
		"use session.WithSASLDigest or session.WithSASL, or with zkctl --sasl", errs.ErrPermission)
}

func (c *Conn) interrupted() error {
	if c.ctx.Err() != nil {
		return c.Err()
	}
	return ErrInterrupted
}
