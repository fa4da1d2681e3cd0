// Package queue is the one queue under every recipe: ephemeral sequential nodes,
// each waiting for its nearest blocker.
//
// Engine.Acquire (acquire.go) gives a caller a turn on a node, and a Hold once the turn comes. The
// node follows the plain recipe (recipe.go), in the order that package lifecycle decides. Beside that:
//
//   - What a hold can do: nest.go, downgrade.go, several.go, signals.go, freeze.go, named.go and loss.go.
//   - Surviving a server's log replay: relink.go.
//   - Speed: share.go, newpath.go, baton.go, ahead.go, pass.go and keep.go, with package batch.
//   - Overload: line.go and throttle.go.
package queue

import (
	"context"
	cryptorand "crypto/rand"
	"math/rand/v2"
	"sync"

	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/store"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/internal/sweeper"
	"github.com/zkrecipes/zkrecipes/metrics"
)

// Config is a session's settings.
type Config struct {
	supervisor.Config
	// Owner is the session's identity, as its nodes record it.
	Owner order.Owner
	// Strict gives each call a node of its own.
	Strict bool
	// Tracer may be nil.
	Tracer metrics.Tracer
}

// Engine is a session's side of all its queues.
//
// session.Session is defined as Engine, and recipes.Hold as Hold. So a pointer conversion is the one
// bridge between the public API and this package, and neither type may have an exported field.
type Engine struct {
	supervisor *supervisor.Supervisor
	owner      order.Owner
	ownerData  []byte
	strict     bool
	metrics    metrics.Recorder
	store      *store.Store
	sweeper    *sweeper.Sweeper
	tracer     metrics.Tracer
	paths      knownPaths
	throttles  throttles

	// mu guards these, and every node and turn. No I/O happens under it.
	mu      sync.Mutex
	random  *rand.ChaCha8 // for the nodes' UUIDs, since a system call for each would be made under mu
	lines   map[lineKey]*line
	leaving map[string][]*node // by path, nodes that are being deleted
	kept    map[Spec]*node
	pools   map[poolKey]*pool
	names   map[nameKey]chan struct{} // of the named nodes; each is closed when its node has gone
}

// Open returns the engine of a new session, as supervisor.Open does.
func Open(ctx context.Context, config Config) (*Engine, error) {
	s, err := supervisor.Open(ctx, config.Config)
	if err != nil {
		return nil, err
	}
	var seed [32]byte
	_, _ = cryptorand.Read(seed[:]) // it cannot fail
	return &Engine{
		supervisor: s, owner: config.Owner, ownerData: config.Owner.Encode(), strict: config.Strict, metrics: config.Metrics,
		tracer:    config.Tracer,
		throttles: throttles{byPath: map[string]*throttle{}}, lines: map[lineKey]*line{}, leaving: map[string][]*node{},
		kept: map[Spec]*node{}, pools: map[poolKey]*pool{}, names: map[nameKey]chan struct{}{}, store: store.New(s),
		random: rand.NewChaCha8(seed), sweeper: sweeper.New(s),
	}, nil
}

// Supervisor keeps the engine's ZooKeeper session.
func (e *Engine) Supervisor() *supervisor.Supervisor { return e.supervisor }

// Store reads and writes the session's data nodes.
func (e *Engine) Store() *store.Store { return e.store }

// GetSweeper returns the sweeper of the session's containers.
func (e *Engine) GetSweeper() *sweeper.Sweeper { return e.sweeper }

// Owner is the session's identity, as its nodes record it.
func (e *Engine) Owner() order.Owner { return e.owner }

func (e *Engine) dataOf(user string, token int64) []byte {
	if user == "" && token == 0 {
		return e.ownerData
	}
	owner := e.owner
	owner.Data, owner.Token = []byte(user), token
	return owner.Encode()
}
