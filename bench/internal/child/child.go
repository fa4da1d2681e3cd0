// Package child talks to a child process in lines of JSON.
package child

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// Process is a child that answers each message on its standard input with one on its standard output.
type Process struct {
	cmd *exec.Cmd
	in  io.Writer
	out *json.Decoder
}

// Start runs a program until Kill, or until this process ends.
func Start(program string, args ...string) (*Process, error) {
	cmd := exec.Command(program, args...)
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &Process{cmd, in, json.NewDecoder(out)}, cmd.Start()
}

// Ask sends a message and decodes the answer into reply. If ctx ends first, the child is killed.
func (p *Process) Ask(ctx context.Context, message, reply any) error {
	defer context.AfterFunc(ctx, func() { _ = p.Signal(syscall.SIGKILL) })()
	err := json.NewEncoder(p.in).Encode(message)
	if err == nil {
		err = p.out.Decode(reply)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("no answer from %s: %w", p.cmd.Args[0], err)
	}
	return nil
}

// Signal sends the child a signal.
func (p *Process) Signal(s syscall.Signal) error { return p.cmd.Process.Signal(s) }

// Kill ends the child as kill -9 does, unless it has ended already, and waits for it.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait() // it can only report the kill
}
