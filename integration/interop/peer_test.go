package interop

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
)

// peer is a child process that runs another library's recipes. It exits when its stdin
// closes, so it cannot outlive us however we end.
//
// A request is one line of tab-separated fields: a call id, an actor, a verb and its
// arguments. The reply has the call id, "ok" or "error", and any values. An actor is one
// contender, and its name is its participant id. It serves its requests in order, and
// different actors run at the same time.
type peer struct {
	cmd     *exec.Cmd
	stdin   io.WriteCloser
	replies sync.Map // of call id to chan []string
	serial  atomic.Int64
	exited  chan struct{}
}

func startPeer(ctx context.Context, cmd *exec.Cmd) (*peer, error) {
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &peer{cmd: cmd, stdin: stdin, exited: make(chan struct{})}
	go p.deliver(stdout)
	if _, err := p.call(ctx, "connect"); err != nil {
		return nil, errors.Join(err, p.stop())
	}
	return p, nil
}

func (p *peer) deliver(stdout io.Reader) {
	defer close(p.exited)
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		fields := strings.Split(lines.Text(), "\t")
		if reply, ok := p.replies.LoadAndDelete(fields[0]); ok {
			reply.(chan []string) <- fields[1:]
		}
	}
}

func (p *peer) stop() error {
	err := p.stdin.Close()
	<-p.exited
	return errors.Join(err, p.cmd.Wait())
}

// call sends a request to an actor of its own.
func (p *peer) call(ctx context.Context, request ...string) ([]string, error) {
	return p.newActor().call(ctx, request...)
}

type actor struct {
	peer *peer
	name string
}

func (p *peer) newActor() actor { return actor{p, fmt.Sprint("peer-é-", p.serial.Add(1))} }

func (a actor) call(ctx context.Context, request ...string) ([]string, error) {
	id, reply := fmt.Sprint(a.peer.serial.Add(1)), make(chan []string, 1)
	a.peer.replies.Store(id, reply)
	if _, err := fmt.Fprintf(a.peer.stdin, "%s\t%s\t%s\n", id, a.name, strings.Join(request, "\t")); err != nil {
		return nil, err
	}
	select {
	case fields := <-reply:
		if fields[0] != "ok" {
			return nil, fmt.Errorf("%v: %v", request, fields[1:])
		}
		return fields[1:], nil
	case <-a.peer.exited:
		return nil, fmt.Errorf("%v: %s has exited", request, a.peer.cmd.Path)
	case <-ctx.Done():
		return nil, fmt.Errorf("%v: %w", request, ctx.Err())
	}
}
