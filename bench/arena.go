package main

import (
	"context"
	"errors"

	"github.com/zkrecipes/zkrecipes/bench/internal/contest"
	"github.com/zkrecipes/zkrecipes/bench/internal/curator"
	"github.com/zkrecipes/zkrecipes/bench/internal/zoo"
)

// arena is an ensemble with a JVM for Curator.
type arena struct {
	*zoo.Ensemble
	driver *curator.Driver
	jvm    curator.JVM
	note   string // describes the set-up, for a table
}

func inArena(ctx context.Context, use func(arena) error) (err error) {
	var a arena
	a.driver, err = curator.Compile(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.driver.Close()) }()
	a.jvm, err = a.driver.Start()
	if err != nil {
		return err
	}
	defer a.jvm.Kill()
	a.Ensemble, err = zoo.Launch(ctx, zoo.NoCarryOver...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.Close()) }()
	stats, err := a.Stats()
	if err != nil {
		return err
	}
	a.note = "ZooKeeper " + stats.Version + " on three servers; sessions go to each follower, then the leader, and round again."
	return use(a)
}

func (a arena) curator() contest.Contestant {
	return contest.Contestant{Name: curator.Name, Ground: a.Ensemble, Join: a.jvm.Join}
}

// everyone returns the contestants that have a mutex.
func (a arena) everyone() []contest.Contestant {
	return []contest.Contestant{zoo.Ours(a.Ensemble), zoo.ZKLock(a.Ensemble), a.curator()}
}
