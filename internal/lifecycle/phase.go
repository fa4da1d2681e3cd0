// Package lifecycle is the life of one node in a queue, as a state machine. Each method of Node is
// an event, and returns the Step that it calls for. It does no I/O and reads no clock: package
// queue carries the steps out, and reports what came of them as further events.
//
//	HeldBack → Creating → Waiting ⇄ Holding ⇄ Downgrading
//
// Any of the last four can end in Failed. When the last caller has left, the node goes to Deleting,
// by way of Abandoned if a write is in flight, and then to Gone. One that Keeps rests in Kept instead.
package lifecycle

// Phase is where a node stands.
type Phase uint8

// The phases.
const (
	// HeldBack has sent nothing: the node waits for its session's earlier ones.
	HeldBack Phase = iota
	// Creating has its create in flight.
	Creating
	// Waiting exists, and its rule is being asked whether it holds.
	Waiting
	// Holding has been admitted by its rule, and serves its callers.
	Holding
	// Kept holds with no caller, for the session's next one.
	Kept
	// Downgrading is being swapped for a reader's node.
	Downgrading
	// Failed will never hold again. It stays until its holders have left.
	Failed
	// Abandoned has no callers, and needs the answer to a write to know what to delete.
	Abandoned
	// Deleting has its delete in flight.
	Deleting
	// Gone is the end.
	Gone
)

// Action is a set of things to do. They are done in the order of the constants.
type Action uint16

// The actions. Where one names an event, that event must follow.
const (
	// Lose tells the holders of the failure.
	Lose Action = 1 << iota
	// Close says that the last caller has left: nobody may join, and the rule need not answer.
	Close
	// Create creates the node and reports Created. If that leaves it Waiting, it goes on as Ask.
	Create
	// Ask waits until the rule admits the node, and reports Admitted or Fail.
	Ask
	// WatchLater reports WatchDue after a moment. Most nodes are gone by then, and are spared a request.
	WatchLater
	// Watch sets a watch on the node itself, and reports Watched. A deletion is reported as Fail.
	Watch
	// Downgrade swaps the node for a reader's, and reports Downgraded. Nobody may join any more.
	Downgrade
	// Keep says that the node has become Kept, and reports Evict unless a caller comes in time.
	Keep
	// Delete deletes the node if it exists, and reports Deleted.
	Delete
	// Finish tells those who wait for the node to be gone.
	Finish
	// Check reports Checked at once, with whether the rule's last answer can still be trusted.
	Check
)

// Step is what an event calls for.
type Step[Caller any] struct {
	Do Action
	// Grant now hold. Turn counts the exclusive callers before them.
	Grant []Caller
	Turn  int
	// Refuse get the node's Failure.
	Refuse []Caller
}
