// Demo starts a three-server ensemble, lets processes contend on it, kills the holders
// and shows the hand-over. Run it with "make demo".
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"time"

	"github.com/zkrecipes/zkrecipes/zktest"
)

var (
	zkctl = flag.String("zkctl", "zkctl", "the zkctl `program`")
	role  = flag.String("role", "", "run as one contender, in this `role`")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	run := demo
	if *role != "" {
		run = contend
	}
	if err := run(ctx); err != nil {
		log.Fatal(err)
	}
}

func demo(ctx context.Context) error {
	fmt.Println("Starting three ZooKeeper servers. The first run builds or pulls an image.")
	ensemble, err := zktest.Launch(ctx, zktest.WithServers(3))
	if err != nil {
		return err
	}
	defer ensemble.Close()
	if err := os.Setenv("ZKCTL_SERVERS", ensemble.ConnectString()); err != nil {
		return err
	}
	for _, scene := range []scene{
		{"Three processes want one mutex", "/demo/mutex", []string{"mutex", "mutex", "mutex"}, 1},
		{"Two readers share a lock, and a writer waits", "/demo/rwlock", []string{"reader", "reader", "writer"}, 2},
		{"Three candidates elect a leader", "/demo/election", []string{"leader", "leader", "leader"}, 1},
	} {
		if err := scene.play(ctx); err != nil {
			return err
		}
	}
	fmt.Println("\nStopping the servers.")
	return ensemble.Close()
}

// scene queues one process for each role. The first of them hold, and are then killed.
type scene struct {
	title, path string
	roles       []string
	holders     int
}

func (s scene) play(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	fmt.Printf("\n== %s\n", s.title)
	var cast []*contender
	for i, role := range s.roles {
		c, err := start(ctx, fmt.Sprint(role, "-", i+1), role, s.path)
		if err != nil {
			return err
		}
		defer c.kill()
		cast = append(cast, c)
		if i < s.holders {
			err = c.awaitGrant()
		} else {
			err = awaitQueue(ctx, s.path, i+1)
		}
		if err != nil {
			return err
		}
	}
	if err := s.show(ctx); err != nil {
		return err
	}
	killed := time.Now()
	for _, c := range cast[:s.holders] {
		fmt.Printf("$ kill -9 %d  # %s\n", c.Process.Pid, c.id)
		c.kill()
	}
	if err := cast[s.holders].awaitGrant(); err != nil {
		return err
	}
	fmt.Printf("That took %.1f s, with a session timeout of %v.\n", time.Since(killed).Seconds(), timeout)
	return s.show(ctx)
}

func (s scene) show(ctx context.Context) error {
	fmt.Println("\n$ zkctl status", s.path)
	defer fmt.Println()
	status := exec.CommandContext(ctx, *zkctl, "status", s.path)
	status.Stdout, status.Stderr = os.Stdout, os.Stderr
	return status.Run()
}
