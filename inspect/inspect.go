// Package inspect shows who holds a lock and who waits for it, finds deadlocks, and
// breaks or revokes a node. It is what zkctl runs on.
//
// It reads a path by the same rule as the recipes, so it also understands the
// nodes of Curator, kazoo and go-zookeeper's Lock. Only [Release] and [Revoke] write.
//
// An answer may be out of date as soon as it is given: only a hold says that the
// caller owns a lock. Ids, hosts and node names come from whoever made the node,
// so escape them before display.
package inspect

import (
	"time"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/once"
)

// Kind is the recipe that a path is used for, as far as its nodes tell.
type Kind string

// The kinds of path.
const (
	// Lock is a mutex, a read/write lock or an election, and any path that is not in use.
	Lock Kind = "lock"
	// Job is the lock of a job that runs once per tick.
	Job Kind = "job"
	// Semaphore has a permit out.
	Semaphore Kind = "semaphore"
	// Barrier is set. One that Curator set looks like any other node, and is not recognized.
	Barrier Kind = "barrier"
	// DoubleBarrier has members: waiting until enough have entered, and then holding.
	DoubleBarrier Kind = "double-barrier"
	// Group has members, which all show as holding.
	Group Kind = "group"
	// Shards is a set of shards with a member. Its queue is those of all its shards, one after another.
	Shards Kind = "shards"
	// Ephemeral is a path that is an ephemeral node itself, as from znode.Register.
	// [List] has only those whose data names their owner.
	Ephemeral Kind = "ephemeral"
)

// State says whether a node has been granted.
type State string

// The states of a node.
const (
	Holding State = "holding"
	Waiting State = "waiting"
)

// Mode says whether a node can hold together with others.
type Mode string

// The modes of a node. Readers, permits and the members of a barrier or group are shared.
const (
	Exclusive Mode = "exclusive"
	Shared    Mode = "shared"
)

// Status is the state of one path.
type Status struct {
	Path string
	Kind Kind
	// Queue is in order of arrival, and is empty for a free lock.
	Queue []Entry
	// Capacity is a semaphore's number of permits, or 0 if only Curator, which does
	// not store it, has any.
	Capacity int
	// SetBy is who set a barrier or made an ephemeral node, and when.
	SetBy *Owner
	// LastRun is a job's latest tick.
	LastRun *once.Run
	// Shards says who has which of a set of shards.
	Shards *ShardSet
	// Naming is set if kazoo or Curator's LeaderLatch has a node in the queue. They do not see
	// our default names, so sharing the path with them takes this style. [List] leaves it empty.
	Naming recipes.Naming
}

// Entry is one node in a queue. It may stand for several callers of one session.
type Entry struct {
	// Node is relative to the path. A semaphore's start with "leases/" or "locks/", and a shard's with "shards/".
	Node  string
	State State
	Mode  Mode
	// WaitsFor is the Node of the nearest entry that this one waits for, if any.
	WaitsFor string
	// Kept marks a node of recipes.WithKeep. It may hold with no caller, and then goes when it sees a rival.
	Kept bool
	Owner
}

// Owner is what a node says about its maker. What an ACL hides is left zero.
type Owner struct {
	// ID is from session.WithID. For another library's node it is the first
	// 1,024 bytes of the node's data, and there is no Host or PID.
	ID   string
	Host string
	PID  int
	// Session owns the node, and is 0 if the node is persistent.
	Session int64
	// Token is the fencing token of the node's first holder. Callers who share the
	// node get up to 255 more.
	Token int64
	// Since is when the node was created, by the ensemble's clock.
	Since time.Time
	// Revoked means that the owner has been asked to let go. See [Revoke] for what that can overwrite.
	Revoked bool
	// Data is the first 1,024 bytes of recipes.WithData.
	Data string

	inside string // order.Owner.Inside, joined by slashes to keep Owner comparable
}

// Holders returns the entries that hold.
func (s Status) Holders() []Entry {
	var holders []Entry
	for _, e := range s.Queue {
		if e.State == Holding {
			holders = append(holders, e)
		}
	}
	return holders
}
