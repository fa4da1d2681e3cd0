package protocol

import (
	"io"

	"github.com/zkrecipes/zkrecipes/internal/wire"
)

// ReadElectionHello reads what opens an election connection, and returns it in
// the older form that has only the sender's id. The newer one adds the sender's
// own address, which the receiver would call back, around any relay.
func ReadElectionHello(from io.Reader) ([]byte, error) {
	var head [16]byte // protocol version, server id
	if _, err := io.ReadFull(from, head[:]); err != nil {
		return nil, err
	}
	_, err := wire.ReadFrame(from) // address
	return head[8:], err
}

// ReadFollowerHello reads the packet with which a follower greets its leader.
func ReadFollowerHello(from io.Reader) ([]byte, error) {
	var head [12]byte // type, zxid
	if _, err := io.ReadFull(from, head[:]); err != nil {
		return nil, err
	}
	info, err := wire.ReadFrame(from)
	if err != nil {
		return nil, err
	}
	var noAuth [4]byte
	_, err = io.ReadFull(from, noAuth[:])
	return append(wire.Record(head[:]).Bytes(info), noAuth[:]...), err
}
