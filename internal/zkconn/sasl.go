package zkconn

import (
	"context"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/sasl"
	"github.com/zkrecipes/zkrecipes/internal/wire"
)

const (
	// saslXid can be the same each time, since nothing else is in flight.
	saslXid = math.MinInt32
	// maxSASLReply keeps a garbled length from taking all memory.
	maxSASLReply = 64 << 10
)

// prepare gets the credentials before the handshake, which would otherwise open a
// session, or keep one alive, for a client that cannot use it.
func (l *Link) prepare(ctx context.Context, mechanism sasl.Mechanism, patience time.Duration) (err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	l.exchange, err = mechanism(ctx, l.host())
	return err
}

// authenticate runs the SASL exchange, under the dial's deadline. A server that demands SASL hangs
// up on any other request, so this comes before the client or a caller knows of the connection.
func (l *Link) authenticate() error {
	if l.exchange == nil {
		return nil
	}
	return l.exchange(l.sendToken)
}

// sendToken goes around the socket, whose buffer keeps the welcome for the client meanwhile.
func (l *Link) sendToken(token []byte) ([]byte, error) {
	if _, err := l.stream.Write(wire.SASL(token).Frame(saslXid)); err != nil {
		return nil, fmt.Errorf("SASL: %w", err)
	}
	frame, err := wire.ReadFrame(io.LimitReader(listener{l}, maxSASLReply))
	if err != nil {
		return nil, fmt.Errorf("SASL: %w", err)
	}
	switch reply := wire.ParseReply(frame); {
	case len(frame) < wire.HeaderSize || reply.Xid != saslXid:
		return nil, wire.ErrMalformed
	case reply.Code == wire.OK:
		return wire.NewReader(reply.Body).Bytes(), nil
	case reply.Code == wire.AuthFailed || reply.Code == wire.AuthRequired:
		return nil, sasl.ErrRejected
	case reply.Code == wire.Unimplemented:
		return nil, sasl.ErrNotOffered
	default:
		return nil, fmt.Errorf("SASL: the server answered with error %d", reply.Code)
	}
}
