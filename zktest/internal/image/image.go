// Package image finds, pulls or builds a Docker image that holds ZooKeeper.
package image

import (
	"context"
	"errors"
	"fmt"

	"github.com/moby/moby/client"
)

const (
	official     = "zookeeper:3.9"
	defaultSuite = "bookworm"
)

// Default returns the official image, or Debian's where that cannot be pulled.
// Either one is used if cached, so an offline machine asks a registry only once.
func Default(ctx context.Context, docker client.APIClient) (string, error) {
	for _, name := range []string{official, debianName(defaultSuite)} {
		if cached(ctx, docker, name) {
			return name, nil
		}
	}
	pullErr := Pull(ctx, docker, official)
	if pullErr == nil {
		return official, nil
	}
	name, err := Debian(ctx, docker, defaultSuite)
	if err != nil {
		return "", errors.Join(pullErr, err)
	}
	return name, nil
}

// Pull fetches an image unless it is cached. It tries once, where
// testcontainers would retry an unreachable registry for a quarter of an hour.
func Pull(ctx context.Context, docker client.APIClient, name string) error {
	if cached(ctx, docker, name) {
		return nil
	}
	progress, err := docker.ImagePull(ctx, name, client.ImagePullOptions{})
	if err == nil {
		err = progress.Wait(ctx)
	}
	if err != nil {
		return fmt.Errorf("pull %s: %w", name, err)
	}
	return nil
}

func cached(ctx context.Context, docker client.APIClient, name string) bool {
	_, err := docker.ImageInspect(ctx, name)
	return err == nil
}
