// Package testserver starts throw-away servers from Debian's packages, for
// tests and benchmarks.
//
// Each server has a free loopback port, a temporary directory and its default
// durability. It works for root and for a plain user. The server and its
// directory go away with the calling process, even if that is killed.
package testserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

// startTimeout bounds a start, so that a stuck server fails with its log.
const startTimeout = time.Minute

// Server is a running daemon. Kill, Restart and Close must not be called
// concurrently.
type Server struct {
	daemon  Daemon
	site    Site
	owner   *account
	janitor *tether  // removes site.Dir; nil once closed
	running *process // nil while killed
}

// Start starts d and returns once it is ready. ctx bounds only the start.
func Start(ctx context.Context, d Daemon) (*Server, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()

	s := &Server{daemon: d}
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("testserver: %s: %w", d.Package, err), s.Close())
	}
	return s, nil
}

// Addr returns the server's host:port.
func (s *Server) Addr() string { return s.site.Addr() }

// DSN returns the connection string for the server's usual Go client, or Addr
// for a daemon that has none.
func (s *Server) DSN() string {
	if s.daemon.DSN == nil {
		return s.Addr()
	}
	return s.daemon.DSN(s.site)
}

// Kill ends the server as a crash would, waits for it, and keeps its data.
func (s *Server) Kill() error {
	if s.running == nil {
		return nil
	}
	p := s.running
	s.running = nil
	return p.stop()
}

// Restart kills the server if it runs, then starts it on the same address and
// data, and returns once it is ready.
func (s *Server) Restart() error {
	if s.janitor == nil {
		return fmt.Errorf("testserver: %s: restart after Close", s.daemon.Package)
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()

	if err := errors.Join(s.Kill(), s.launch(ctx)); err != nil {
		return fmt.Errorf("testserver: %s: %w", s.daemon.Package, err)
	}
	return nil
}

// Close kills the server and removes its data. A second call does nothing.
func (s *Server) Close() error {
	if s.janitor == nil {
		return nil
	}
	janitor := s.janitor
	s.janitor = nil
	return errors.Join(s.Kill(), janitor.cut())
}

// FreePort returns a loopback port that nothing listens on, for a daemon that
// needs a second one.
func FreePort() (string, error) {
	l, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return "", err
	}
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port), l.Close()
}

func (s *Server) start(ctx context.Context) (err error) {
	s.owner, err = lookupAccount(s.daemon.User)
	if err != nil {
		return s.daemon.missing(err)
	}
	err = s.makeDir()
	if err != nil {
		return err
	}
	err = s.setUp(ctx)
	if err != nil {
		return err
	}
	// Another process can take the port between our choice and the bind.
	for range 3 {
		s.site.Port, err = FreePort()
		if err != nil {
			return err
		}
		err = s.launch(ctx)
		if !errors.Is(err, errPortTaken) {
			break
		}
	}
	return err
}

func (s *Server) makeDir() (err error) {
	s.site.Dir, err = os.MkdirTemp("", "testserver-")
	if err != nil {
		return err
	}
	// The second try is for a server that was still writing as it died.
	s.janitor, err = tie(`rm -rf "$0" || { sleep 2; rm -rf "$0"; }`, s.site.Dir)
	if err != nil {
		return errors.Join(err, os.Remove(s.site.Dir))
	}
	return s.owner.own(s.site.Dir)
}

func (s *Server) setUp(ctx context.Context) error {
	if s.daemon.Setup == nil {
		return nil
	}
	p, err := s.spawn(s.daemon.Setup(s.site.Dir))
	if err != nil {
		return err
	}
	return errors.Join(p.awaitExit(ctx), p.stop())
}

func (s *Server) launch(ctx context.Context) error {
	p, err := s.spawn(s.daemon.Command(s.site))
	if err != nil {
		return err
	}
	if err := p.awaitOutput(ctx, s.daemon.Ready); err != nil {
		return errors.Join(err, p.stop())
	}
	s.running = p
	return nil
}

func (s *Server) writeFiles() error {
	if s.daemon.Files == nil {
		return nil
	}
	for name, text := range s.daemon.Files(s.site) {
		path := filepath.Join(s.site.Dir, name)
		if err := errors.Join(os.WriteFile(path, []byte(text), 0o600), s.owner.own(path)); err != nil {
			return err
		}
	}
	return nil
}

// command is a program as it runs at the site.
func (s *Server) command(argv []string) (*exec.Cmd, error) {
	cmd, err := s.daemon.command(argv)
	if err != nil {
		return nil, err
	}
	cmd.Dir = s.site.Dir
	if s.daemon.Env != nil {
		cmd.Env = append(cmd.Environ(), s.daemon.Env(s.site.Dir)...)
	}
	return cmd, nil
}

func (s *Server) spawn(argv []string) (*process, error) {
	cmd, err := s.command(argv)
	if err != nil {
		return nil, err
	}
	if err := s.writeFiles(); err != nil {
		return nil, err
	}
	return startProcess(cmd, s.owner, s.daemon.KillSignal, filepath.Join(s.site.Dir, "output.log"))
}
