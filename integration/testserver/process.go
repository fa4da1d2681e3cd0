package testserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

var errPortTaken = errors.New("port taken")

// process is one run of a command, which cannot outlive us.
type process struct {
	cmd    *exec.Cmd
	log    string
	tether *tether
	exited chan struct{}
	err    error // the result of Wait, once exited is closed
}

// startProcess runs cmd in the process group of a tether that will send the
// group kill. The tether comes first, so cmd is never without one.
func startProcess(cmd *exec.Cmd, as *account, kill syscall.Signal, log string) (*process, error) {
	output, err := os.Create(log)
	if err != nil {
		return nil, err
	}
	defer func() { _ = output.Close() }() // the child has its own copy

	t, err := tie(`ulimit -c 0; kill -"$0" 0`, strconv.Itoa(int(cmp.Or(kill, syscall.SIGKILL))))
	if err != nil {
		return nil, err
	}
	cmd.Stdout, cmd.Stderr = output, output
	cmd.Env = append(cmd.Environ(), "LC_ALL=C") // we read its messages
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: t.shell.Process.Pid, Credential: (*syscall.Credential)(as)}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, t.cut())
	}
	p := &process{cmd: cmd, log: log, tether: t, exited: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

// stop kills the process's group and waits for the process.
func (p *process) stop() error {
	if err := p.tether.cut(); err != nil {
		return err
	}
	<-p.exited
	return nil
}

// awaitExit waits for the process to succeed.
func (p *process) awaitExit(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return p.failure(ctx.Err())
	case <-p.exited:
		if p.err != nil {
			return p.failure(p.err)
		}
		return nil
	}
}

// awaitOutput waits for the process to print text.
func (p *process) awaitOutput(ctx context.Context, text string) error {
	for !strings.Contains(p.output(), text) {
		select {
		case <-ctx.Done():
			return p.failure(fmt.Errorf("waiting for %q: %w", text, ctx.Err()))
		case <-p.exited:
			if strings.Contains(strings.ToLower(p.output()), "address already in use") {
				return p.failure(errPortTaken)
			}
			return p.failure(fmt.Errorf("ended before it was ready: %s", p.cmd.ProcessState))
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

func (p *process) output() string {
	text, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func (p *process) failure(cause error) error {
	return fmt.Errorf("%s: %w\n%s", p.cmd.Path, cause, p.output())
}
