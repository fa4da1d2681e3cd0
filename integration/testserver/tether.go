package testserver

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// tether is a shell that runs a clean-up script when its pipe from us closes.
// The kernel closes the pipe however we die, which no defer can promise.
type tether struct {
	shell *exec.Cmd
	pipe  io.Closer
}

// tie starts a tether whose script gets arg as $0. It leads a new process
// group, so a signal to ours does not take it down with us.
func tie(script, arg string) (*tether, error) {
	shell := exec.Command("sh", "-c", "read _; "+script, arg)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := shell.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := shell.Start(); err != nil {
		return nil, err
	}
	return &tether{shell: shell, pipe: pipe}, nil
}

// cut runs the script now and waits for it. A script may end by signalling
// its own group.
func (t *tether) cut() error {
	if err := t.pipe.Close(); err != nil {
		return err
	}
	err := t.shell.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); err == nil || ok && !exit.Exited() {
		return nil
	}
	return fmt.Errorf("%s: %w", t.shell, err)
}
