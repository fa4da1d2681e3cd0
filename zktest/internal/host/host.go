// Package host gives a ZooKeeper server a place to run: a shell, in a container
// or on this machine. The shell outlives the JVM, so ports survive a restart,
// and it cleans up when its input closes, so nothing outlives the test process.
package host

import (
	"bufio"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
)

//go:embed host.sh
var functions string

// endOfOutput precedes the exit status of each command.
const endOfOutput = "zktest-status "

// An Endpoint is one port of a server.
type Endpoint struct {
	// Port is what the server binds, on its host's BindIP.
	Port int
	// Addr is where this process reaches it.
	Addr string
}

// A Host runs one JVM at a time, in a directory of its own.
type Host struct {
	Client, Quorum, Election Endpoint
	// Debug is for the JVM's debug agent, if it is started with one.
	Debug Endpoint

	// BindIP is the address that the server listens on.
	BindIP string
	// PeerIP is where other hosts reach the server directly.
	PeerIP string
	// RelayIP is where this process listens for the server, which dials RelayName.
	RelayIP, RelayName string

	mu      sync.Mutex
	in      io.Writer
	out     *bufio.Reader
	release func() error
}

// setUp takes charge of a shell, and closes the host if ZooKeeper is not there.
func (h *Host) setUp(in io.Writer, out io.Reader, release func() error) error {
	h.in, h.out, h.release = in, bufio.NewReader(out), release
	_, err := h.eval(functions + "locate")
	if err != nil {
		return errors.Join(err, h.Close())
	}
	return nil
}

// WriteFile writes a file in the host's directory.
func (h *Host) WriteFile(name string, data []byte) error {
	var octal strings.Builder
	for _, b := range data {
		fmt.Fprintf(&octal, `\%03o`, b)
	}
	return h.call("put", name, octal.String())
}

// Remove deletes a file or a tree in the host's directory.
func (h *Host) Remove(name string) error { return h.call("rm", "-rf", name) }

// Start runs java with ZooKeeper's class path and args.
func (h *Host) Start(args ...string) error { return h.call("start", args...) }

// Kill ends the JVM, if there is one, and waits until it is gone.
func (h *Host) Kill() error { return h.call("stop") }

// Freeze suspends the JVM.
func (h *Host) Freeze() error { return h.call("freeze") }

// Thaw lets a suspended JVM go on.
func (h *Host) Thaw() error { return h.call("signal", "CONT") }

// Alive reports whether the JVM exists.
func (h *Host) Alive() bool { return h.call("signal", "0") == nil }

// Log returns the end of what the JVM printed, without stack traces.
func (h *Host) Log() string {
	out, err := h.eval("grep -v '^[[:space:]]at ' server.log | tail -n 25")
	if err != nil {
		return err.Error()
	}
	return out
}

// Close ends the JVM and the shell, and removes their files.
func (h *Host) Close() error { return h.release() }

func (h *Host) call(command string, args ...string) error {
	for _, arg := range args {
		command += " '" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
	}
	_, err := h.eval(command)
	return err
}

// eval runs a script in the shell and returns its output.
func (h *Host) eval(script string) (string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, err := fmt.Fprintf(h.in, "{ %s\n} 2>&1; echo \"%s$?\"\n", script, endOfOutput); err != nil {
		return "", fmt.Errorf("the server's shell is gone: %w", err)
	}
	var out strings.Builder
	for {
		line, err := h.out.ReadString('\n')
		if err != nil {
			return "", fmt.Errorf("the server's shell is gone: %w: %s", err, &out)
		}
		text, status, done := strings.Cut(line, endOfOutput)
		out.WriteString(text)
		if !done {
			continue
		}
		status = strings.TrimSpace(status)
		if status != "0" {
			return "", fmt.Errorf("exit status %s: %s", status, strings.TrimSpace(out.String()))
		}
		return out.String(), nil
	}
}
