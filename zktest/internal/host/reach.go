package host

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"

	"github.com/moby/moby/client"
)

// CheckReach says why this process could not reach containers of docker or, with relays,
// be reached by them.
func CheckReach(ctx context.Context, docker client.APIClient, relays bool) error {
	daemon, err := url.Parse(docker.DaemonHost())
	if err != nil {
		return err
	}
	ip, _ := netip.ParseAddr(daemon.Hostname())
	if daemon.Scheme != "unix" && daemon.Scheme != "npipe" && daemon.Hostname() != "localhost" && !ip.IsLoopback() {
		return fmt.Errorf("the Docker daemon at %s is remote, and containers' ports are mapped on its loopback; use local JVMs", daemon.Host)
	}
	if !relays {
		return nil
	}
	info, err := docker.Info(ctx, client.InfoOptions{})
	if err == nil && slices.Contains(info.Info.SecurityOptions, "name=rootless") {
		return errors.New("the Docker daemon is rootless, so its containers cannot reach each other through this process; use local JVMs")
	}
	return err
}
