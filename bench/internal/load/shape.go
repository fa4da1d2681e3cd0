// Package load describes a workload, runs it against any lock, and sums up what happened.
package load

import (
	"strconv"
	"time"
)

// Lease is the session timeout, or the lease, of every contestant. It is zkrecipes' default.
const Lease = 10 * time.Second

// Recipe names what a workload exercises.
type Recipe string

// Locking recipes loop through lock and unlock.
const (
	Mutex     Recipe = "mutex"
	ReadWrite Recipe = "rwlock"
	Semaphore Recipe = "semaphore"
	MultiLock Recipe = "multilock"
)

// The other recipes are timed one trial at a time.
const (
	Barrier       Recipe = "barrier"
	DoubleBarrier Recipe = "double barrier"
	Election      Recipe = "election"
	// Observer is an election, timed until a third session has seen the new leader.
	Observer Recipe = "observer"
)

// Job is only offered from outside: see Offer.
const Job Recipe = "job"

// Keys is how a worker chooses the path of its next cycle.
type Keys string

// The ways to choose a path.
const (
	Random Keys = "random" // any of Shape.Paths
	Skewed Keys = "skewed" // the kth of Shape.Paths in proportion to 1/k
	Own    Keys = "own"    // one for each worker, reused
	Fresh  Keys = "fresh"  // a new one each cycle
)

// Shape is one workload.
type Shape struct {
	Name     string
	Recipe   Recipe
	Sessions int
	Workers  int // goroutines or threads in each session
	Keys     Keys
	Paths    int           // for Random and Skewed keys
	Existing bool          // the paths are created beforehand, as plain nodes
	Prepared bool          // every contestant has its paths before it is timed
	Shared   float64       // the share of cycles that read
	Size     int           // a semaphore's permits, or a multilock's members
	Hold     time.Duration // how long each cycle keeps the lock
	Delay    time.Duration // latency added to each round trip
	Do       bool          // zkrecipes goes through Do or Run instead of Lock or Campaign
	Try      bool          // each cycle tries first, and waits only when that is refused
	Keep     bool          // zkrecipes uses WithKeep
	Strict   bool          // zkrecipes uses WithStrictOrder
}

// Crowd returns the number of workers in all sessions.
func (s Shape) Crowd() int { return s.Sessions * s.Workers }

// Slots returns how many paths can be in use at once.
func (s Shape) Slots() int {
	if s.Keys == Random || s.Keys == Skewed {
		return s.Paths
	}
	return s.Crowd()
}

// popularity has, for Skewed keys, the running total of their weights.
func (s Shape) popularity() (totals []float64) {
	for k, total := 1, 0.0; s.Keys == Skewed && k <= s.Paths; k++ {
		total += 1 / float64(k)
		totals = append(totals, total)
	}
	return totals
}

// Limit returns the most cycles a second that any lock could serve, given how long a hold and a quorum
// write take. It is 0 where only the processors set one.
func (s Shape) Limit(hold, write time.Duration) float64 {
	abreast := 1.0
	switch totals := s.popularity(); {
	case s.Keep || s.Shared > 0:
		return 0
	case s.Crowd() == 1:
		return 1 / (hold + 2*write).Seconds()
	case totals != nil:
		abreast = totals[len(totals)-1] // for each cycle on the first key
	case s.Paths != 1:
		return 0
	case s.Recipe == Semaphore:
		abreast = float64(s.Size)
	}
	if s.Workers == 1 {
		return abreast / (hold + write).Seconds() // each hand-over goes through the ensemble
	} else if s.Hold > 0 {
		return abreast / hold.Seconds()
	}
	return 0
}

// Round is one contestant's turn at a shape.
type Round struct {
	Shape
	Root    string        // a subtree that no other round has used
	Servers []string      // the server of each session, on ZooKeeper
	Lead    time.Duration // the least that the workers run before the clock starts
	Length  time.Duration // the least that the clock runs
}

// Path returns the path of a key. All paths of a round have one length.
func (r Round) Path(key int) string {
	return r.Root + "/" + strconv.Itoa(100_000_000+key)
}
