package testserver

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"syscall"
)

const loopback = "127.0.0.1"

// Daemon describes how to run one kind of server. Package, Command and Ready
// are required.
type Daemon struct {
	// Package is the Debian package to name when a program is missing.
	Package string
	// BinDirs is a glob of directories to search before PATH.
	BinDirs string
	// User is the account to run as when the caller is root.
	User string
	// Env returns further variables for the programs that run in dir.
	Env func(dir string) []string
	// Files returns the text of configuration files, by their names in the site's directory.
	// They are written before Setup, and again once the port is chosen.
	Files func(Site) map[string]string
	// Setup returns a command that prepares dir, run before the first start.
	Setup func(dir string) []string
	// Command returns the command that runs the server in the foreground.
	Command func(Site) []string
	// Ready is text that the server prints once it serves. Unlike a probe of
	// the port, it cannot come from somebody else's server.
	Ready string
	// DSN returns the server's connection string.
	DSN func(Site) string
	// KillSignal ends the server abruptly. The default is SIGKILL.
	KillSignal syscall.Signal
}

// Site is where one server lives.
type Site struct {
	// Dir is the server's own temporary directory, and its working directory.
	Dir string
	// Port is the port to listen on at 127.0.0.1.
	Port string
}

// Addr returns the host:port to listen on.
func (s Site) Addr() string { return net.JoinHostPort(loopback, s.Port) }

// command finds the program that argv names.
func (d Daemon) command(argv []string) (*exec.Cmd, error) {
	program := argv[0]
	if d.BinDirs != "" {
		found, err := filepath.Glob(filepath.Join(d.BinDirs, program))
		if err != nil {
			return nil, fmt.Errorf("search %s: %w", d.BinDirs, err)
		}
		if len(found) > 0 {
			program = found[len(found)-1] // the newest of several versions
		}
	}
	cmd := exec.Command(program, argv[1:]...)
	if cmd.Err != nil {
		return nil, d.missing(cmd.Err)
	}
	return cmd, nil
}

func (d Daemon) missing(cause error) error {
	return fmt.Errorf("not installed, run `apt-get install %s`: %w", d.Package, cause)
}
