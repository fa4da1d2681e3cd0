// Package port reserves TCP ports that stay ours while nothing listens on them.
package port

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// Loopback is the address that servers and proxies listen on.
const Loopback = "127.0.0.1"

// The range lies below the one that kernels hand to outgoing connections.
const first, count = 15000, 15000

// A Port is a reserved TCP port.
type Port struct {
	// Addr is the host and port.
	Addr string
	// Number is the port alone.
	Number int
	claim  net.PacketConn
}

// Reserve picks a free TCP port on host. It holds the UDP port of the same
// number, which keeps other test processes away and ends with this one.
func Reserve(host string) (Port, error) {
	var err error
	for range 100 {
		p := Port{Number: first + rand.IntN(count)}
		p.Addr = net.JoinHostPort(host, strconv.Itoa(p.Number))
		p.claim, err = net.ListenPacket("udp", p.Addr)
		if err != nil {
			continue
		}
		var trial net.Listener
		trial, err = net.Listen("tcp", p.Addr)
		if err == nil {
			return p, trial.Close()
		}
		p.Release()
	}
	return Port{}, fmt.Errorf("reserve a port: %w", err)
}

// Release gives the port up.
func (p Port) Release() { _ = p.claim.Close() }
