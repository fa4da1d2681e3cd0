// Package history collects what the chaos run's clients did, and checks it.
package history

import "fmt"

// Mode is what a hold claims.
type Mode string

// The modes.
const (
	Exclusive Mode = "exclusive"
	Shared    Mode = "shared"
	Leases    Mode = "leases" // Count of a semaphore's Capacity
	Member    Mode = "member" // of a double barrier, from Enter to Leave
	Raised    Mode = "raised" // a barrier, from Set to Remove
)

// The sizes of the run's semaphore and double barrier.
const (
	Capacity = 3
	Quorum   = 5
)

// Hold is what a client knows of one hold. It reports it anew with each change.
type Hold struct {
	ID int64
	// Owner is the ID of the outermost hold that this one re-entered, or its own.
	Owner int64
	// Client numbers the process, and Session the ZooKeeper sessions within it.
	Client, Session int

	Job, Path, Node string
	Mode            Mode
	Count           int
	Token           int64
	Tick            int64 // of a once-per-tick job

	// Granted is read after the call returned, and Released before Unlock is called.
	// Until is the latest ValidUntil seen, and Told when the hold was seen to be lost.
	Granted, Until, Told, Released Instant

	revoked Instant // when the test began to expire the session by force
}

// end is when the hold stopped being valid. A killed client's lease runs on.
func (h *Hold) end() Instant {
	end := h.Until
	for _, cut := range []Instant{h.Released, h.revoked} {
		if cut != 0 {
			end = min(end, cut)
		}
	}
	return end
}

func (h *Hold) conflicts(other *Hold) bool {
	return h.Owner != other.Owner && (h.Mode == Exclusive || other.Mode == Exclusive)
}

func (h *Hold) String() string {
	return fmt.Sprintf("{%s %s, client %d session %d, node %q token %d, valid %v to %v, told %v, released %v}",
		h.Job, h.Mode, h.Client, h.Session, h.Node, h.Token, h.Granted, h.end(), h.Told, h.Released)
}

// Step is a step at a barrier.
type Step string

// The steps.
const (
	Arrived Step = "arrived" // Enter is about to be called
	Left    Step = "left"    // Leave returned nil
	Passed  Step = "passed"  // Wait returned nil
)

// Mark records a Step.
type Mark struct {
	Step       Step
	Client     int
	Path       string
	Called, At Instant
}
