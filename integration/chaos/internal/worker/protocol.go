package worker

import (
	"time"

	"github.com/zkrecipes/zkrecipes/integration/chaos/internal/history"
)

// Env names the variable that makes a process a worker. It holds a Config in JSON.
const Env = "CHAOS_WORKER"

// Timeout is the workers' session timeout.
const Timeout = 3 * time.Second

// Root is above every path of the run, and BarrierPath is for the test to set and remove.
const (
	Root        = "/chaos"
	BarrierPath = Root + "/barrier"
)

// PersistentPaths are the ancestors of the lock paths. They must exist from the start, because
// relinking does not protect a lock path whose ancestor is recreated during a snapshot.
var PersistentPaths = []string{
	Root, Root + "/double", Root + "/keys", Root + "/recreated", semaphorePath, Root + "/sharded", Root + "/sharded/shards",
}

// Config is a worker's settings.
type Config struct {
	Connect string
	Client  int
	Seed    uint64
}

// Phase is a line of a worker's input. They come in this order, round after round,
// and the end of input makes the worker close its session and exit.
type Phase string

// The phases.
const (
	Work  Phase = "work"  // run the jobs
	Prove Phase = "prove" // reached once every goroutine has succeeded anew
	Rest  Phase = "rest"  // reached once the jobs, and all that they started, have ended
)

// Report is a line of a worker's output, in JSON. It is written before the worker
// acts on it, so a kill hides nothing.
type Report struct {
	Hold      *history.Hold `json:",omitempty"`
	Mark      *history.Mark `json:",omitempty"`
	Reached   Phase         `json:",omitempty"`
	Batch     int           `json:",omitempty"` // writes that went as one
	Complaint string        `json:",omitempty"` // an outcome that the library rules out
}
