package zktest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"
)

// An Ensemble is a running set of ZooKeeper servers.
type Ensemble struct {
	settings *settings
	security *security // nil without TLS
	servers  []*Server

	mu       sync.Mutex // also guards the faults of servers
	relays   []*relay
	cleanups []func() error
}

// Start launches an ensemble that lasts as long as the test, and logs what the
// servers last printed if the test fails. Under -short it skips the test,
// unless the runtime is [Memory].
func Start(t testing.TB, opts ...Option) *Ensemble {
	t.Helper()
	if set, err := newSettings(opts); err == nil && set.runtime != Memory && testing.Short() {
		t.Skip("zktest: no ZooKeeper under -short")
	}
	e, err := Launch(t.Context(), opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(e.logs())
		}
		if err := e.Close(); err != nil {
			t.Error(err)
		}
	})
	return e
}

// Launch starts an ensemble and returns once every server serves clients. The
// context bounds only the launch; the caller must Close the ensemble.
func Launch(ctx context.Context, opts ...Option) (*Ensemble, error) {
	set, err := newSettings(opts)
	if err != nil {
		return nil, fmt.Errorf("zktest: %w", err)
	}
	e := &Ensemble{settings: set}
	if err := e.launch(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("zktest: %w", err), e.Close())
	}
	return e, nil
}

func (e *Ensemble) launch(ctx context.Context) error {
	if e.settings.runtime == Memory {
		return e.launchInMemory()
	}
	newHost, err := e.chooseRuntime(ctx)
	if err != nil {
		return err
	}
	if err := e.secure(); err != nil {
		return err
	}
	for i := range e.settings.servers {
		e.servers = append(e.servers, &Server{ensemble: e, id: i + 1})
	}
	e.onClose(func() error { return e.each((*Server).close) })
	if err := e.each(func(s *Server) error {
		h, err := newHost()
		if err == nil {
			s.host, s.addr, s.process = h, h.Client.Addr, jvm{h, s}
		}
		return err
	}); err != nil {
		return err
	}
	for _, s := range e.servers {
		peers, err := s.connectPeers()
		if err != nil {
			return err
		}
		if err := s.configure(peers); err != nil {
			return err
		}
	}
	return e.startEmpty(ctx)
}

// startEmpty starts every server, all of them stopped, on fresh data.
func (e *Ensemble) startEmpty(ctx context.Context) error {
	if err := e.each(func(s *Server) error { return s.process.Format() }); err != nil {
		return err
	}
	if err := e.each((*Server).spawn); err != nil {
		return err
	}
	if err := e.AwaitQuorum(ctx); err != nil {
		return fmt.Errorf("%w\n%s", err, e.logs())
	}
	return nil
}

// ConnectString returns the servers' addresses, separated by commas.
func (e *Ensemble) ConnectString() string {
	var addrs []string
	for _, s := range e.servers {
		addrs = append(addrs, s.Addr())
	}
	return strings.Join(addrs, ",")
}

// Dial connects to one of the addresses in ConnectString. Pass it to session.WithDialer, which [Memory] needs.
func (e *Ensemble) Dial(ctx context.Context, _, address string) (net.Conn, error) {
	i := slices.IndexFunc(e.servers, func(s *Server) bool { return s.addr == address })
	if i < 0 {
		return nil, fmt.Errorf("zktest: %s is not in the ensemble's connect string", address)
	}
	return e.servers[i].process.Dial(ctx)
}

// Servers returns every server, running or not, always in the same order.
func (e *Ensemble) Servers() []*Server { return slices.Clone(e.servers) }

// Wipe restarts the ensemble on the same addresses with all its data lost:
// nodes, sessions and the transaction counter. It returns once there is a quorum.
func (e *Ensemble) Wipe() error {
	if err := e.each((*Server).Stop); err != nil {
		return err
	}
	return e.startEmpty(context.Background())
}

// Close ends the ensemble's links and servers, and removes their containers and
// files. Later calls do nothing.
func (e *Ensemble) Close() error {
	e.mu.Lock()
	cleanups := e.cleanups
	e.cleanups = nil
	e.mu.Unlock()
	var errs []error
	for _, cleanup := range slices.Backward(cleanups) {
		errs = append(errs, cleanup())
	}
	return errors.Join(errs...)
}

func (e *Ensemble) onClose(cleanup func() error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.cleanups = append(e.cleanups, cleanup)
}

// each calls do for all servers at once, and returns the first error.
func (e *Ensemble) each(do func(*Server) error) error {
	var group errgroup.Group
	for _, s := range e.servers {
		group.Go(func() error { return do(s) })
	}
	return group.Wait()
}

func (e *Ensemble) logs() string {
	var all strings.Builder
	for _, s := range e.servers {
		fmt.Fprintf(&all, "%v last printed:\n%s", s, s.process.Log())
	}
	return all.String()
}
