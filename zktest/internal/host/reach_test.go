package host

import (
	"context"
	"testing"

	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"
	"github.com/stretchr/testify/require"
)

// daemon answers the two questions that CheckReach asks.
type daemon struct {
	client.APIClient
	host, security string
}

func (d daemon) DaemonHost() string { return d.host }

func (d daemon) Info(context.Context, client.InfoOptions) (client.SystemInfoResult, error) {
	return client.SystemInfoResult{Info: system.Info{SecurityOptions: []string{"name=seccomp,profile=builtin", d.security}}}, nil
}

func TestDaemonsOutOfReachAreNamedAsSuch(t *testing.T) {
	ctx := t.Context()
	for _, host := range []string{"unix:///var/run/docker.sock", "npipe:////./pipe/docker_engine", "tcp://localhost:2375", "tcp://[::1]:2375"} {
		require.NoError(t, CheckReach(ctx, daemon{host: host}, true), host)
	}
	for _, host := range []string{"tcp://docker.invalid:2376", "ssh://ci@docker.invalid"} {
		require.ErrorContains(t, CheckReach(ctx, daemon{host: host}, false), "remote")
	}
	rootless := daemon{host: "unix:///run/user/1000/docker.sock", security: "name=rootless"}
	require.NoError(t, CheckReach(ctx, rootless, false))
	require.ErrorContains(t, CheckReach(ctx, rootless, true), "rootless")
}
