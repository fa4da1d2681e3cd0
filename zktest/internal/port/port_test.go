package port

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAReservedPortCanBeListenedOnButNotReservedAgain(t *testing.T) {
	p, err := Reserve(Loopback)
	require.NoError(t, err)
	defer p.Release()
	listener, err := net.Listen("tcp", p.Addr)
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	_, err = net.ListenPacket("udp", p.Addr)
	require.Error(t, err)
}
