package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"github.com/zkrecipes/zkrecipes/zktest/internal/port"
)

const (
	label = "zktest"

	clientPort   = "2181/tcp"
	quorumPort   = "2888/tcp"
	electionPort = "3888/tcp"
	debugPort    = "5005/tcp"
)

// Container returns a host in a new container of image. It joins Docker's
// default network, since one of our own would outlive a killed process.
//
// The container removes itself, so it is made without testcontainers' reaper, whose image
// may be out of reach. That can be turned off only for the whole process.
func Container(ctx context.Context, docker client.APIClient, image string) (*Host, error) {
	created, err := docker.ContainerCreate(ctx, request(image))
	if err != nil {
		return nil, err
	}
	id := created.ID
	discard := func(cause error) error {
		_, err := docker.ContainerRemove(context.WithoutCancel(ctx), id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
		return errors.Join(cause, err)
	}
	shell, err := docker.ContainerAttach(ctx, id, client.ContainerAttachOptions{Stream: true, Stdin: true, Stdout: true})
	if err != nil {
		return nil, discard(err)
	}
	h, err := start(ctx, docker, id)
	if err != nil {
		defer shell.Close()
		return nil, discard(err)
	}

	out, demuxed := io.Pipe()
	go func() {
		_, err := stdcopy.StdCopy(demuxed, io.Discard, shell.Reader)
		demuxed.CloseWithError(err)
	}()
	if err := h.setUp(shell.Conn, out, func() error { return awaitRemoval(docker, id, shell.Close) }); err != nil {
		return nil, fmt.Errorf("find Java and ZooKeeper in %s: %w", image, err)
	}
	return h, nil
}

// Sweep removes the containers of processes that died between creating and
// starting them, the one moment at which a container does not remove itself.
func Sweep(ctx context.Context, docker client.APIClient) {
	filters := client.Filters{}.Add("label", label).Add("until", "10m")
	// It fails while another process sweeps, which does as well.
	_, _ = docker.ContainerPrune(ctx, client.ContainerPruneOptions{Filters: filters})
}

func request(image string) client.ContainerCreateOptions {
	exposed, bindings := network.PortSet{}, network.PortMap{}
	for _, name := range []string{clientPort, quorumPort, electionPort, debugPort} {
		p := network.MustParsePort(name)
		exposed[p], bindings[p] = struct{}{}, []network.PortBinding{{HostIP: netip.MustParseAddr(port.Loopback)}}
	}
	return client.ContainerCreateOptions{
		Config: &container.Config{
			Image: image, Entrypoint: []string{"/bin/sh"}, ExposedPorts: exposed, Labels: map[string]string{label: ""},
			OpenStdin: true, StdinOnce: true,
			Volumes: map[string]struct{}{"/tmp": {}}, // a layered file system is slow to log to
		},
		HostConfig: &container.HostConfig{AutoRemove: true, PortBindings: bindings},
	}
}

// start starts the container and learns its addresses.
func start(ctx context.Context, docker client.APIClient, id string) (*Host, error) {
	if _, err := docker.ContainerStart(ctx, id, client.ContainerStartOptions{}); err != nil {
		return nil, err
	}
	inspected, err := docker.ContainerInspect(ctx, id, client.ContainerInspectOptions{})
	if err != nil {
		return nil, err
	}
	info := inspected.Container
	// Docker Desktop's gateway is in a virtual machine, and this name leads out of it.
	h := &Host{BindIP: "0.0.0.0", RelayIP: port.Loopback, RelayName: "host.docker.internal"}
	for _, attached := range info.NetworkSettings.Networks {
		h.PeerIP = attached.IPAddress.String()
		if gateway := attached.Gateway.String(); isOurs(gateway) {
			h.RelayIP, h.RelayName = gateway, gateway
		}
	}
	for name, endpoint := range map[string]*Endpoint{clientPort: &h.Client, quorumPort: &h.Quorum, electionPort: &h.Election, debugPort: &h.Debug} {
		p := network.MustParsePort(name)
		mapped := info.NetworkSettings.Ports[p]
		if len(mapped) == 0 {
			return nil, fmt.Errorf("port %s is not mapped", name)
		}
		*endpoint = Endpoint{Port: int(p.Num()), Addr: net.JoinHostPort(port.Loopback, mapped[0].HostPort)}
	}
	return h, nil
}

// isOurs reports whether ip is an address of this machine.
func isOurs(ip string) bool {
	addrs, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(addrs, func(addr net.Addr) bool {
		subnet, ok := addr.(*net.IPNet)
		return ok && subnet.IP.String() == ip
	})
}

// awaitRemoval hangs up on the container's shell and waits for Docker to remove it.
func awaitRemoval(docker client.APIClient, id string, hangUp func()) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	removal := docker.ContainerWait(ctx, id, client.ContainerWaitOptions{Condition: container.WaitConditionRemoved})
	hangUp()
	select {
	case <-removal.Result:
		return nil
	case err := <-removal.Error:
		return fmt.Errorf("remove container: %w", err)
	}
}
