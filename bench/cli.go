package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/google/uuid"

	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/bench/internal/report"
	"github.com/zkrecipes/zkrecipes/bench/internal/zoo"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

const zkCli = "/usr/share/zookeeper/bin/zkCli.sh"

func runCLI(ctx context.Context, set settings) (err error) {
	dir, err := os.MkdirTemp("", "zkrecipes-cli")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	// Built in the library's module and static, as in the archives that users get.
	build := exec.CommandContext(ctx, "go", "build", "-C", "..", "-trimpath", "-ldflags", "-s -w", "-o", dir, "./cmd/zkctl")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build zkctl: %w\n%s", err, out)
	}
	e, err := zoo.Launch(ctx, zoo.NoCarryOver...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.Close()) }()
	return runParts(ctx, set, part{"commands", console{e, dir}.compare}, part{"sizes", console{e, dir}.sizes})
}

// console runs commands against an ensemble.
type console struct {
	*zoo.Ensemble
	dir string
}

// zkctl is a command line. The baselines in this process read through Admin, so it uses that server.
func (c console) zkctl(args ...string) []string {
	return append([]string{filepath.Join(c.dir, "zkctl"), "--servers", c.Admin.Server()}, args...)
}

// contrast is one of zkctl's commands beside another way to learn the same.
type contrast struct {
	about     string
	command   []string
	lines     int // that its output must have at least
	otherName string
	other     func() error
	must      float64
}

func (c console) compare(ctx context.Context, set settings) (_ *report.Table, err error) {
	n := set.scaled(10_000)
	s, err := session.Open(ctx, c.Connect())
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	held, err := c.populate(ctx, s, n)
	if err != nil {
		return nil, err
	}
	server, zkctl := c.Admin.Server(), c.zkctl
	// A server's compiler needs many requests and many sessions before it runs at its usual speed.
	for start := time.Now(); time.Since(start) < set.warmUp; {
		commands := append(slices.Repeat([][]string{zkctl("status", held)}, 100), zkctl("ls", "/locks"), zkctl("status", "/queue"))
		for _, command := range commands {
			if err := execute(ctx, 1, command...); err != nil {
				return nil, err
			}
		}
	}
	const serial = "one node at a time"
	t := &report.Table{
		Title: "zkctl",
		Note: fmt.Sprintf("Medians of %d alternating runs, on warm servers. Commands are timed as whole processes. "+
			"Reading %s is timed inside a connected process, and prints nothing.", set.rounds, serial),
		Columns: []string{"Command", "Time", "Peak RSS", "Beside", "Its time", "Ratio", "Must reach", "Verdict"},
	}
	for _, row := range []contrast{
		{"`status`, one holder", zkctl("status", held), 1, "`zkCli.sh ls`", func() error {
			return execute(ctx, 1, zkCli, "-server", server, "ls", held)
		}, 20},
		{"`status`, " + report.Count(n) + " waiters", zkctl("status", "/queue"), n, serial, func() error { return c.readQueue("/queue") }, 3},
		{"`ls`, " + report.Count(n) + " locks", zkctl("ls", "/locks"), n, serial, func() error { return c.eachChild("/locks", c.readQueue) }, 3},
		{about: "`lock PATH -- true`", command: zkctl("lock", "/job", "--", "true")},
	} {
		cells, err := c.measure(ctx, set.rounds, row)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", row.about, err)
		}
		t.Add(cells...)
	}
	return t, nil
}

// populate holds n locks under /locks, and queues n waiters on /queue. It returns the path of one of the locks.
func (c console) populate(ctx context.Context, s *session.Session, n int) (string, error) {
	r := load.Round{Root: "/locks"}
	holds, err := lockAll(ctx, s, r, make([]*recipes.Hold, n))
	if err != nil {
		return "", err
	}
	// Real waiters would each list the queue. These are copies of a real node.
	data, _, err := c.Admin.Get(holds[0].Node())
	err = errors.Join(err, c.Create([]string{"/queue"}, nil, zk.FlagPersistent))
	if err != nil {
		return "", err
	}
	waiters := make([]string, n)
	for i := range waiters {
		waiters[i] = "/queue/_c_" + uuid.NewString() + "-lock-"
	}
	return r.Path(0), c.Create(waiters, data, zk.FlagEphemeralSequential)
}

func (c console) measure(ctx context.Context, rounds int, row contrast) ([]string, error) {
	var ours, theirs []time.Duration
	for range rounds + 1 {
		start := time.Now()
		if err := execute(ctx, row.lines, row.command...); err != nil {
			return nil, err
		}
		ours = append(ours, time.Since(start))
		if row.other != nil {
			start = time.Now()
			if err := row.other(); err != nil {
				return nil, err
			}
			theirs = append(theirs, time.Since(start))
		}
	}
	rss, err := c.peakRSS(ctx, row.command)
	own := load.Median(ours[1:])
	cells := []string{row.about, report.Duration(own), report.Bytes(rss)}
	if row.other == nil {
		return append(cells, report.None, report.None, report.None, report.None, report.None), err
	}
	other := load.Median(theirs[1:])
	ratio := float64(other) / float64(own)
	return append(cells, row.otherName, report.Duration(other), report.Ratio(ratio), report.Target(row.must), report.Verdict(ratio, row.must, 0)), err
}

// peakRSS goes through GNU time, because the kernel would credit a child of ours with our own peak.
func (c console) peakRSS(ctx context.Context, command []string) (int64, error) {
	file := filepath.Join(c.dir, "rss")
	if err := execute(ctx, 0, append([]string{"/usr/bin/time", "-f", "%M", "-o", file}, command...)...); err != nil {
		return 0, err
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return 0, err
	}
	kib, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	return kib << 10, err
}

func (c console) readQueue(path string) error {
	return c.eachChild(path, func(node string) error { _, _, err := c.Admin.Get(node); return err })
}

func (c console) eachChild(path string, visit func(path string) error) error {
	names, _, err := c.Admin.Children(path)
	for _, name := range names {
		if err := visit(path + "/" + name); err != nil {
			return err
		}
	}
	return err
}

// execute runs a command, and fails if it prints fewer lines than its work requires.
func execute(ctx context.Context, lines int, command ...string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	out, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput()
	if got := bytes.Count(out, []byte("\n")); err == nil && got < lines {
		err = fmt.Errorf("printed %d lines instead of %d", got, lines)
	}
	if err != nil {
		return fmt.Errorf("%s: %w\n%.1000s", strings.Join(command, " "), err, out)
	}
	return nil
}
