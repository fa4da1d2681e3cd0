package zktest

import (
	"context"
	"errors"
	"fmt"

	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"

	"github.com/zkrecipes/zkrecipes/zktest/internal/host"
	"github.com/zkrecipes/zkrecipes/zktest/internal/image"
)

// A provider makes the host of one server.
type provider func() (*host.Host, error)

// chooseRuntime falls back to local JVMs only if nothing asked for Docker.
func (e *Ensemble) chooseRuntime(ctx context.Context) (provider, error) {
	set := e.settings
	if set.runtime == Local {
		return host.Local, nil
	}
	containers, dockerErr := e.useDocker(ctx)
	if dockerErr == nil || set.runtime == Docker || set.image != "" || set.debian != "" {
		return containers, dockerErr
	}
	return func() (*host.Host, error) {
		h, err := host.Local()
		if err != nil {
			return nil, errors.Join(dockerErr, err)
		}
		return h, nil
	}, nil
}

func (e *Ensemble) useDocker(ctx context.Context) (provider, error) {
	docker, err := testcontainers.NewDockerClientWithOpts(ctx)
	if err == nil {
		e.onClose(docker.Close)
		_, err = docker.Ping(ctx, client.PingOptions{})
	}
	if err != nil {
		return nil, fmt.Errorf("no Docker (install and start it): %w", err)
	}
	if err := host.CheckReach(ctx, docker, e.settings.servers > 1 && !e.settings.fullStrength); err != nil {
		return nil, err
	}
	name, err := e.settings.findImage(ctx, docker)
	if err != nil {
		return nil, err
	}
	host.Sweep(ctx, docker)
	return func() (*host.Host, error) { return host.Container(ctx, docker, name) }, nil
}

func (s *settings) findImage(ctx context.Context, docker client.APIClient) (string, error) {
	switch {
	case s.image != "":
		return s.image, image.Pull(ctx, docker, s.image)
	case s.debian != "":
		return image.Debian(ctx, docker, s.debian)
	}
	return image.Default(ctx, docker)
}
