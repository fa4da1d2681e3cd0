package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/recipes/rwlock"
	"github.com/zkrecipes/zkrecipes/session"
)

const timeout = 4 * time.Second

// contend is a contender's main. It holds until it is killed, or the demo ends.
func contend(ctx context.Context) error {
	id, path := flag.Arg(0), flag.Arg(1)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	s, err := session.Open(ctx, os.Getenv("ZKCTL_SERVERS"), session.WithID(id), session.WithTimeout(timeout))
	if err != nil {
		return err
	}
	defer s.Close()
	work := func(ctx context.Context, token int64) error {
		fmt.Printf("%s has %s, with token %d\n", id, path, token)
		<-ctx.Done()
		return nil
	}
	hold := func(ctx context.Context, h *recipes.Hold) error { return work(ctx, h.Token()) }
	switch *role {
	case "mutex":
		return mutex.New(s, path).Do(ctx, hold)
	case "reader":
		return rwlock.New(s, path).RDo(ctx, hold)
	case "writer":
		return rwlock.New(s, path).Do(ctx, hold)
	}
	return leader.New(s, path).Run(ctx, func(ctx context.Context, term *leader.Term) error { return work(ctx, term.Token()) })
}

// contender is such a process, as the demo sees it.
type contender struct {
	*exec.Cmd
	id   string
	says *bufio.Reader
}

func start(ctx context.Context, id, role, path string) (*contender, error) {
	cmd := exec.CommandContext(ctx, os.Args[0], "-role", role, id, path)
	cmd.Stderr = os.Stderr
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &contender{cmd, id, bufio.NewReader(out)}, cmd.Start()
}

func (c *contender) awaitGrant() error {
	line, err := c.says.ReadString('\n')
	if err != nil {
		return fmt.Errorf("%s never got its turn: %w", c.id, err)
	}
	fmt.Print(line)
	return nil
}

func (c *contender) kill() {
	_ = c.Process.Kill() // it may be dead already
	_ = c.Wait()
}

// awaitQueue waits until n contenders have queued, so that they do so in order.
func awaitQueue(ctx context.Context, path string, n int) error {
	for ; ; time.Sleep(20 * time.Millisecond) {
		status, err := exec.CommandContext(ctx, *zkctl, "status", "--json", path).Output()
		if err != nil || strings.Count(string(status), `"node"`) >= n {
			return err
		}
	}
}
