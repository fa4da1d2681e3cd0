// Bench measures zkrecipes beside other lock libraries, on servers that it
// starts from Debian's packages, and prints the results as Markdown.
//
// Usage:
//
//	go run . [flags] SUITE...
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/zkrecipes/zkrecipes/bench/internal/contest"
	"github.com/zkrecipes/zkrecipes/bench/internal/faults"
	"github.com/zkrecipes/zkrecipes/bench/internal/zoo"
)

// suite is one group of measurements, with its own servers and defaults.
type suite struct {
	name, about string
	run         func(context.Context, settings) error
	rounds      int
	length      time.Duration
}

var suites = []suite{
	{"workloads", "the main workloads, beside zk.Lock and Curator", runWorkloads, 6, time.Second},
	{"shapes", "other goroutine and path counts, holds, Do, strict order, latency", runShapes, 3, 400 * time.Millisecond},
	{"growth", "many paths, many waiters, many held locks", runGrowth, 1, time.Second},
	{"overload", "each recipe under twice what it can serve, and under a burst", runOverload, 1, 3 * time.Second},
	{"election", "from resign and from kill -9 to the next term, beside LeaderLatch", runElection, 6, 2 * time.Second},
	{"systems", "PostgreSQL, Redis and etcd: speed, and three faults", runSystems, 3, 600 * time.Millisecond},
	{"recipes", "every recipe through each entry point, near and far, beside Curator's", runRecipes, 3, 500 * time.Millisecond},
	{"data", "Update, Get and Set beside Curator and go-zookeeper, and how fast shards settle", runData, 6, time.Second},
	{"cli", "zkctl, beside zkCli.sh and reading one node at a time", runCLI, 9, 0},
}

func main() {
	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	if slices.Equal(os.Args[1:], []string{faults.HolderArg}) {
		return faults.ServeHolder(ctx, allSystems)
	}
	flag.Usage = usage
	set, err := parseFlags()
	if err != nil {
		return err
	}
	chosen, err := findSuites(flag.Args())
	if err != nil {
		return err
	}
	if set.cpuProfile != "" {
		set.profile = &contest.Profile{Contestant: zoo.Name}
		defer func() { err = errors.Join(err, set.profile.Save(set.cpuProfile)) }()
	}
	fmt.Printf("Measured with `go run . %s`: %s, %s/%s, %d cores shared by clients and servers.\n\n",
		strings.Join(os.Args[1:], " "), runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, s := range chosen {
		if err := s.run(ctx, set.withDefaults(s)); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

func findSuites(names []string) (chosen []suite, err error) {
	for _, name := range names {
		i := slices.IndexFunc(suites, func(s suite) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("unknown suite %q: flags go first, and -h lists the suites", name)
		}
		chosen = append(chosen, suites[i])
	}
	if len(chosen) == 0 {
		return nil, errors.New("name a suite: -h lists them")
	}
	return chosen, nil
}

func usage() {
	fmt.Fprint(os.Stderr, "Usage: go run . [flags] SUITE...\n\nSuites:\n")
	for _, s := range suites {
		fmt.Fprintf(os.Stderr, "  %-10s %s\n", s.name, s.about)
	}
	fmt.Fprint(os.Stderr, "\nFlags:\n")
	flag.PrintDefaults()
}
