package zkconn

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strings"
	"syscall"
)

// A server closes a new connection without a reply for several reasons. diagnoseServer tells them apart
// with the command "srvr", which no setting disables.

// isClosedByServer reports whether err means that the server closed the connection or sent another protocol.
func isClosedByServer(err error) bool {
	_, isNotTLS := errors.AsType[tls.RecordHeaderError](err)
	return isNotTLS || errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// diagnoseServer returns the likely reason for which a server closes connections before the handshake, or "".
func diagnoseServer(ctx context.Context, config Config, to server) string {
	host, _, _ := net.SplitHostPort(to.name)
	reply, err := sendSrvr(ctx, config, to.address, config.getTLSConfig(host))
	isTLSPort := reply != "" || refusedByTLS(err)
	if !isTLSPort {
		reply, _ = sendSrvr(ctx, config, to.address, nil)
	}
	switch {
	case isTLSPort && config.TLS == nil:
		return "the port requires TLS: use session.WithTLS, or zkctl's --tls"
	case !isTLSPort && reply != "" && config.TLS != nil:
		return "the port is plaintext and the session uses TLS: connect to the server's secureClientPort"
	case strings.Contains(reply, "not currently serving"):
		return "the server is starting or has no quorum"
	case !isTLSPort && reply == "" && ctx.Err() == nil:
		return "the server closes every connection: this host may have reached maxClientCnxns, or a proxy has no server behind it"
	}
	return ""
}

// getTLSConfig returns the settings for a TLS connection to host: the defaults if the session is plaintext.
func (c Config) getTLSConfig(host string) *tls.Config {
	config := cmp.Or(c.TLS, new(tls.Config))
	if c.LatestTLS != nil {
		config = c.LatestTLS()
	}
	config = config.Clone()
	config.ServerName = cmp.Or(config.ServerName, host)
	return config
}

// sendSrvr returns the start of the reply to "srvr". It uses TLS unless tlsConfig is nil.
func sendSrvr(ctx context.Context, config Config, address string, tlsConfig *tls.Config) (string, error) {
	conn, err := config.Dial(ctx, "tcp", address)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	stream := conn
	if tlsConfig != nil {
		stream = tls.Client(conn, tlsConfig)
	}
	if _, err := io.WriteString(stream, "srvr"); err != nil {
		return "", err
	}
	reply := make([]byte, 128)
	size, err := stream.Read(reply)
	return string(reply[:size]), err
}
