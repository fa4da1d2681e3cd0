package zktest

import (
	"fmt"
	"os"
	"path"
	"slices"
	"time"
)

// An Option changes how an ensemble is set up.
type Option func(*settings)

// A Runtime is a way to run servers.
type Runtime string

// The runtimes. By default Docker is used if it works, and otherwise Local.
const (
	Docker Runtime = "docker" // one container for each server
	Local  Runtime = "local"  // one JVM for each server, from an installed ZooKeeper
	// Memory is one imitation of a server in the test's own process, which clients reach with
	// [Link.Dial]. It needs nothing installed, and works under -short and in testing/synctest.
	Memory Runtime = "memory"
)

type settings struct {
	servers      int
	runtime      Runtime
	image        string
	debian       string
	tick         time.Duration
	fullStrength bool
	tls, mutual  bool
	sasl         saslSettings
	config       map[string]string
	properties   map[string]string
	sequences    map[string]int32

	snapshotControl bool
}

// WithServers sets the number of servers: 1, the default, or 3.
func WithServers(n int) Option { return func(s *settings) { s.servers = n } }

// WithRuntime chooses the runtime, with no falling back to the other.
func WithRuntime(r Runtime) Option { return func(s *settings) { s.runtime = r } }

// WithImage names the image of the Docker runtime. It needs /bin/sh, Java, and
// ZooKeeper 3.8 or later with zkServer.sh on the PATH or under ZOOKEEPER_HOME.
func WithImage(name string) Option { return func(s *settings) { s.image = name } }

// WithTickTime sets ZooKeeper's unit of time, 200 ms by default. A session's
// timeout is at least two ticks, and it expires up to one tick late.
func WithTickTime(d time.Duration) Option { return func(s *settings) { s.tick = d } }

// WithConfig sets a line of zoo.cfg, such as "syncLimit".
func WithConfig(key, value string) Option { return func(s *settings) { s.config[key] = value } }

// WithProperty sets a Java system property, such as "jute.maxbuffer".
func WithProperty(key, value string) Option {
	return func(s *settings) { s.properties[key] = value }
}

// WithFullStrength runs servers as in production, for benchmarks: the full JIT
// compiler, a 2 GiB heap, fsync, and no relay between them, so [Server.Isolate]
// fails. By default servers are tuned to start fast and use little CPU.
func WithFullStrength() Option { return func(s *settings) { s.fullStrength = true } }

// WithTLS makes servers accept only TLS. See [Ensemble.TLS].
func WithTLS() Option { return func(s *settings) { s.tls = true } }

// WithMutualTLS is [WithTLS] with servers that demand a client certificate.
func WithMutualTLS() Option { return func(s *settings) { s.tls, s.mutual = true, true } }

// WithRequiredAuth makes servers turn away a client that sends a request before
// digest credentials. Any user and password will do: ACLs tell them apart.
func WithRequiredAuth() Option {
	return func(s *settings) {
		s.properties["zookeeper.enforce.auth.enabled"] = "true"
		s.properties["zookeeper.enforce.auth.schemes"] = "digest"
	}
}

// WithSequence starts the ensemble with a persistent node at path whose next
// sequential child gets the number next. At math.MaxInt32 the counter sticks.
func WithSequence(path string, next int32) Option {
	return func(s *settings) { s.sequences[path] = next }
}

func newSettings(opts []Option) (*settings, error) {
	s := &settings{
		servers:    1,
		runtime:    Runtime(os.Getenv("ZKTEST_RUNTIME")),
		image:      os.Getenv("ZKTEST_IMAGE"),
		debian:     os.Getenv("ZKTEST_DEBIAN"),
		tick:       200 * time.Millisecond,
		sasl:       saslSettings{passwords: map[string]string{}},
		config:     map[string]string{},
		properties: map[string]string{},
		sequences:  map[string]int32{},
	}
	// Not Memory: a variable must not take real servers away from tests that are written for them.
	if s.runtime != "" && s.runtime != Docker && s.runtime != Local {
		return nil, fmt.Errorf("ZKTEST_RUNTIME=%s: want docker or local", s.runtime)
	}
	for _, opt := range opts {
		opt(s)
	}
	return s, s.validate()
}

func (s *settings) validate() error {
	switch {
	case s.servers != 1 && s.servers != 3:
		return fmt.Errorf("%d servers: want 1 or 3", s.servers)
	case s.runtime != "" && s.runtime != Docker && s.runtime != Local && s.runtime != Memory:
		return fmt.Errorf("runtime %q: want docker, local or memory", s.runtime)
	case !slices.Contains([]string{"", "bookworm", "trixie", "forky"}, s.debian):
		return fmt.Errorf("ZKTEST_DEBIAN=%s: expected bookworm, trixie or forky", s.debian)
	case s.tick < time.Millisecond:
		return fmt.Errorf("tick time %v: want at least 1ms", s.tick)
	}
	for p := range s.sequences {
		if !path.IsAbs(p) || path.Clean(p) != p {
			return fmt.Errorf("sequence path %q: want a clean, absolute path", p)
		}
	}
	return s.sasl.validate()
}
