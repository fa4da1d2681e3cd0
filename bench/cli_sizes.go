package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/google/uuid"

	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/bench/internal/report"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

// timing is one of zkctl's commands, on a tree of some size.
type timing struct {
	about string
	args  []string
	// prints is text that the output must have. An endless command is timed until then.
	prints  string
	endless bool
	// before sets up each run, untimed.
	before func() error
	// doubles means that this may take at most twice as long as the row before.
	doubles bool
}

// sizes times every command beside few locks and beside many.
func (c console) sizes(ctx context.Context, set settings) (*report.Table, error) {
	const few = 10
	many := set.scaled(10_000)
	t := &report.Table{
		Title: "zkctl, by the number of locks",
		Note: fmt.Sprintf("Medians of %d runs of whole processes, in turn. `watch` and `cron` are timed to their first line, "+
			"which for `cron` includes up to 100 ms until its tick. The ratio is that of `ls` to `deadlocks`, at the larger size.", set.rounds),
		Columns: []string{"Command", report.Count(few) + " locks", report.Count(many) + " locks", "Ratio", "Must reach", "Verdict"},
	}
	// The larger first, as it warms the servers.
	rows, large, err := c.timeAll(ctx, set.rounds, "/many", many)
	if err != nil {
		return nil, err
	}
	_, small, err := c.timeAll(ctx, set.rounds, "/few", few)
	if err != nil {
		return nil, err
	}
	for i, row := range rows {
		verdict := []string{report.None, report.None, report.None}
		if row.doubles {
			ratio := float64(large[i-1]) / float64(large[i])
			verdict = []string{report.Ratio(ratio), report.Target(0.5), report.Verdict(ratio, 0.5, 0)}
		}
		t.Add(append([]string{row.about, report.Duration(small[i]), report.Duration(large[i])}, verdict...)...)
	}
	return t, nil
}

func (c console) timeAll(ctx context.Context, rounds int, root string, n int) (_ []timing, medians []time.Duration, err error) {
	rows, closeAll, err := c.stage(ctx, root, n)
	defer func() { err = errors.Join(err, closeAll()) }()
	if err != nil {
		return nil, nil, err
	}
	const warmUps = 2
	times := make([][]time.Duration, len(rows))
	for range warmUps + rounds {
		for i, row := range rows {
			took, err := c.timeOne(ctx, row)
			if err != nil {
				return nil, nil, fmt.Errorf("%s: %w", row.about, err)
			}
			times[i] = append(times[i], took)
		}
	}
	for _, all := range times {
		medians = append(medians, load.Median(all[warmUps:]))
	}
	return rows, medians, nil
}

// stage makes three trees under root: n locks that are only held, n with a waiter each and
// one cycle among them, and one lock with n nodes. The waiters are copies of a real node.
func (c console) stage(ctx context.Context, root string, n int) (_ []timing, closeAll func() error, _ error) {
	var closers []func() error
	closeAll = func() (err error) {
		for _, release := range closers {
			err = errors.Join(err, release())
		}
		return err
	}
	quiet, busy, queue := load.Round{Root: root + "/q"}, load.Round{Root: root + "/b"}, root+"/queue"
	var holds []*recipes.Hold
	for _, tree := range []load.Round{quiet, busy} {
		s, err := session.Open(ctx, c.Connect(), session.WithID("holder"))
		if err != nil {
			return nil, closeAll, err
		}
		closers = append(closers, s.Close)
		holds, err = lockAll(ctx, s, tree, make([]*recipes.Hold, n))
		if err != nil || len(holds) < n {
			return nil, closeAll, errors.Join(err, fmt.Errorf("held %d of %d locks", len(holds), n))
		}
	}
	data, _, err := c.Admin.Get(holds[0].Node())
	if err != nil {
		return nil, closeAll, err
	}
	// A session's nodes must fit the servers' buffer together, so each batch of waiters has its own.
	enqueue := func(count int, path func(int) string) error {
		conn, _, err := zk.Connect([]string{c.Admin.Server()}, 30*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
		if err != nil {
			return err
		}
		closers = append(closers, func() error { conn.Close(); return nil })
		return each(count, func(i int) error {
			_, err := conn.Create(path(i)+"/_c_"+uuid.NewString()+"-lock-", data, zk.FlagEphemeralSequential, zk.WorldACL(zk.PermAll))
			return err
		})
	}
	cycle, broken := busy.Root+"/cycle", root+"/broken"
	err = errors.Join(c.Create([]string{queue, cycle, broken}, nil, zk.FlagPersistent), enqueue(n, busy.Path),
		enqueue(n, func(int) string { return queue }), enqueue(2, func(int) string { return cycle }))
	job, last := root+"/job", quiet.Path(n-1)
	return []timing{
		{about: "`ensemble`", args: []string{"ensemble"}, prints: "healthy"},
		{about: "`status`", args: []string{"status", last}, prints: "1 holding"},
		{about: "`status` of their parent", args: []string{"status", quiet.Root}, prints: "in use below"},
		{about: "`leader`", args: []string{"leader", last}, prints: "leads"},
		{about: "`watch`", args: []string{"watch", last}, prints: "holding", endless: true},
		{about: "`lock -- echo`", args: []string{"lock", quiet.Root + "/free", "--", "echo", "ran"}, prints: "ran"},
		{about: "`cron '@every 100ms'`", args: []string{"cron", "@every 100ms", job, "--", "echo", "ran"}, prints: "ran", endless: true},
		{about: "`rerun`", args: []string{"rerun", job, "--", "echo", "ran"}, prints: "ran"},
		{about: "`revoke`", args: []string{"revoke", quiet.Path(0)}, prints: "asked"},
		{about: "`release`", args: []string{"release", broken, "--yes", "--node", "1"}, prints: "released", before: func() error {
			return c.Create([]string{broken + "/lock-"}, data, zk.FlagEphemeralSequential)
		}},
		{about: "`ls`, no waiters", args: []string{"ls", quiet.Root}, prints: last},
		{about: "`deadlocks`, no waiters", args: []string{"deadlocks", quiet.Root}, prints: "no deadlock", doubles: true},
		{about: "`ls --id`, a waiter on each", args: []string{"ls", "--id", "holder", busy.Root}, prints: busy.Path(n - 1)},
		{about: "`ls`, a waiter on each", args: []string{"ls", busy.Root}, prints: busy.Path(n - 1)},
		{about: "`deadlocks`, a waiter on each", args: []string{"deadlocks", busy.Root}, prints: cycle, doubles: true},
		{about: "`ls`, all in one queue", args: []string{"ls", queue}, prints: queue},
		{about: "`deadlocks`, all in one queue", args: []string{"deadlocks", queue}, prints: queue, doubles: true},
	}, closeAll, err
}

func (c console) timeOne(ctx context.Context, row timing) (time.Duration, error) {
	if row.before != nil {
		if err := row.before(); err != nil {
			return 0, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	line := c.zkctl(row.args...)
	cmd := exec.CommandContext(ctx, line[0], line[1:]...)
	out, err := cmd.StdoutPipe()
	if err != nil {
		return 0, err
	}
	cmd.Stderr = cmd.Stdout
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	printed := false
	for lines := bufio.NewScanner(out); (!printed || !row.endless) && lines.Scan(); {
		printed = printed || strings.Contains(lines.Text(), row.prints)
	}
	took := time.Since(start)
	if row.endless {
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait() // it may pass the signal on to its command
	} else {
		err = cmd.Wait()
		took = time.Since(start)
	}
	if !printed {
		err = errors.Join(err, fmt.Errorf("it never printed %q", row.prints))
	}
	return took, err
}
