package host

import (
	"fmt"
	"os/exec"

	"github.com/zkrecipes/zkrecipes/zktest/internal/port"
)

// Local returns a host that runs the ZooKeeper installed on this machine.
func Local() (*Host, error) {
	h, err := local()
	if err != nil {
		return nil, fmt.Errorf("no local ZooKeeper (run `apt-get install zookeeper`, or install sh and "+
			"Java and set ZOOKEEPER_HOME to an Apache distribution): %w", err)
	}
	return h, nil
}

func local() (_ *Host, err error) {
	h := &Host{BindIP: port.Loopback, PeerIP: port.Loopback, RelayIP: port.Loopback, RelayName: port.Loopback}
	var ports []port.Port
	releasePorts := func() {
		for _, p := range ports {
			p.Release()
		}
	}
	defer func() {
		if err != nil {
			releasePorts()
		}
	}()
	for _, endpoint := range []*Endpoint{&h.Client, &h.Quorum, &h.Election, &h.Debug} {
		p, err := port.Reserve(port.Loopback)
		if err != nil {
			return nil, err
		}
		ports = append(ports, p)
		*endpoint = Endpoint{Port: p.Number, Addr: p.Addr}
	}

	shell := exec.Command("sh")
	in, err := shell.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := shell.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := shell.Start(); err != nil {
		return nil, err
	}
	return h, h.setUp(in, out, func() error {
		defer releasePorts()
		_ = in.Close()
		return shell.Wait()
	})
}
