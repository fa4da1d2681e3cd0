// Package faults puts a lock's holder through a crash, a pause and the loss of a server, and says what it saw.
package faults

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/bench/internal/report"
	"github.com/zkrecipes/zkrecipes/bench/internal/systems"
)

const (
	patience = 2 * load.Lease // how long a rival waits for a crashed or paused holder's lock
	outage   = load.Lease / 2 // the longest that a lost server stays down, so that leases outlast it
	glance   = time.Second    // one try at a lock that is either free or not coming
)

// Outcome is what happened to one lock, in words.
type Outcome struct{ Crash, Pause, ServerLost string }

// Observe returns the outcome for each of a service's locks. It mostly waits, so it runs them side by side.
func Observe(ctx context.Context, service systems.Service, locks []systems.Lock) ([]Outcome, error) {
	outcomes := make([]Outcome, len(locks))
	var group errgroup.Group
	for i, lock := range locks {
		group.Go(func() (err error) { outcomes[i].Crash, err = crash(ctx, service, lock); return err })
		group.Go(func() (err error) { outcomes[i].Pause, err = pause(ctx, service, lock); return err })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return outcomes, loseServer(ctx, service, locks, outcomes)
}

func crash(ctx context.Context, service systems.Service, lock systems.Lock) (string, error) {
	s, err := stage(ctx, service, lock, "crash")
	if err != nil {
		return "", err
	}
	defer s.close()
	s.holder.Kill()
	return s.challenge(ctx, patience), nil
}

func pause(ctx context.Context, service systems.Service, lock systems.Lock) (string, error) {
	s, err := stage(ctx, service, lock, "pause")
	if err != nil {
		return "", err
	}
	defer s.close()
	if err := s.holder.Signal(syscall.SIGSTOP); err != nil {
		return "", err
	}
	rival := s.challenge(ctx, patience)
	if err := s.holder.Signal(syscall.SIGCONT); err != nil {
		return "", err
	}
	account, err := s.holder.release(ctx)
	return rival + " On waking, the holder " + account + ".", err
}

// loseServer crashes a server under every lock's holder, and then brings it back.
func loseServer(ctx context.Context, service systems.Service, locks []systems.Lock, outcomes []Outcome) error {
	scenes := make([]scene, len(locks))
	for i, lock := range locks {
		var err error
		scenes[i], err = stage(ctx, service, lock, "loss")
		if err != nil {
			return err
		}
		defer scenes[i].close()
	}
	restart, err := service.Lose(ctx)
	if err != nil {
		return err
	}
	var group errgroup.Group
	for i, s := range scenes {
		group.Go(func() error { outcomes[i].ServerLost = s.probe(ctx); return nil })
	}
	if err := errors.Join(group.Wait(), restart()); err != nil {
		return err
	}
	for i, s := range scenes {
		group.Go(func() error {
			rival := s.challenge(ctx, 2*glance)
			account, err := s.holder.release(ctx)
			outcomes[i].ServerLost += " Then the server came back. " + rival + " The holder " + account + "."
			return err
		})
	}
	return group.Wait()
}

// scene is a holder with a lock, and a rival who is connected and has not asked for it yet.
type scene struct {
	holder Holder
	rival  load.Client
	path   string
}

func stage(ctx context.Context, service systems.Service, lock systems.Lock, fault string) (s scene, err error) {
	s.path = "/" + lock.Name + "-" + fault
	r := load.Round{
		Shape: load.Shape{Recipe: load.Mutex, Sessions: 1, Workers: 1},
		Root:  s.path, Servers: []string{service.Connect()},
	}
	s.holder, err = StartHolder()
	if err != nil {
		return s, err
	}
	err = s.holder.Take(ctx, lock.Name, r)
	if err == nil {
		s.rival, err = lock.Dial(ctx, r, 0)
	}
	if err != nil {
		s.holder.Kill()
		return s, fmt.Errorf("%s: %w", s.path, err)
	}
	return s, nil
}

func (s scene) close() {
	s.holder.Kill()
	_ = s.rival.Close() // the fault may have broken it
}

// challenge has the rival ask for the holder's lock.
func (s scene) challenge(ctx context.Context, limit time.Duration) string {
	took, err := s.insist(ctx, limit, limit, func(int) string { return s.path })
	if err != nil {
		return fmt.Sprintf("A rival was still out after %s.", report.Duration(limit))
	}
	return fmt.Sprintf("A rival got in after %s.", report.Duration(took))
}

// probe has the rival ask for locks that nobody holds.
func (s scene) probe(ctx context.Context) string {
	took, err := s.insist(ctx, outage, glance, func(try int) string { return s.path + strconv.Itoa(try) })
	if err != nil {
		return fmt.Sprintf("No free lock was granted in %s.", report.Duration(outage))
	}
	return fmt.Sprintf("A free lock took %s.", report.Duration(took))
}

// insist tries to lock until it is granted or limit has passed, and returns how long the grant took.
func (s scene) insist(ctx context.Context, limit, eachTry time.Duration, path func(try int) string) (time.Duration, error) {
	start := time.Now()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for try := 0; ctx.Err() == nil; try++ {
		var took time.Duration
		ctx, cancel := context.WithTimeout(ctx, eachTry)
		// Only the grant matters: a dead connection fails one try, and a release may fail after it.
		_ = s.rival.Open(path(try))(ctx, false, func(load.Hold) { took = time.Since(start) })
		cancel()
		if took > 0 {
			return took, nil
		}
		time.Sleep(10 * time.Millisecond)
	}
	return 0, ctx.Err()
}
