package inspect

import (
	"slices"
	"strings"

	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
)

// layout is the names under a path, sorted by the part that they play. Who holds
// follows from it with no further I/O.
type layout struct {
	contenders order.Queue // of a lock, or at a semaphore's gate
	permits    []string    // relative to the path, in order
	members    []string    // of a double barrier, in order
	open       bool        // the double barrier has let its members in
	group      []string    // its members
	shards     *shardLayout
	claim      bool     // the path has a job's claim
	setBy      *Owner   // of a barrier, or of the path itself if it is ephemeral
	others     []string // children that may be locks in their own right
}

func (l layout) kind() Kind {
	switch {
	case len(l.permits) > 0:
		return Semaphore
	case len(l.members) > 0:
		return DoubleBarrier
	case l.shards != nil:
		return Shards
	case len(l.group) > 0 && len(l.contenders) == 0:
		return Group
	case l.setBy != nil && l.setBy.Session != 0:
		return Ephemeral
	case l.setBy != nil:
		return Barrier
	case l.claim:
		return Job
	}
	return Lock
}

// capacity is the one that the oldest permit states; a later one that disagrees is refused.
func (l layout) capacity() int {
	for _, name := range l.permits {
		if n, stated := order.PermitCapacity(name); stated {
			return n
		}
	}
	return 0
}

// entries gives the queue, without owners.
func (l layout) entries() []Entry {
	if len(l.permits) > 0 {
		return l.semaphoreEntries()
	}
	entries := make([]Entry, 0, len(l.contenders)+len(l.members)+len(l.group))
	for i, blocker := range l.contenders.Blockers() {
		e := Entry{Node: l.contenders[i].Name, State: Holding, Mode: Exclusive}
		e.Kept = order.Contender{Name: zpath.Base(e.Node)}.Kept()
		if l.contenders[i].Shared() {
			e.Mode = Shared
		}
		if blocker != order.None {
			e.State, e.WaitsFor = Waiting, l.contenders[blocker].Name
		}
		entries = append(entries, e)
	}
	for _, name := range l.members {
		e := Entry{Node: name, State: Waiting, Mode: Shared}
		if l.open {
			e.State = Holding
		}
		entries = append(entries, e)
	}
	for _, name := range l.group {
		entries = append(entries, Entry{Node: name, State: Holding, Mode: Shared})
	}
	if l.shards != nil {
		for _, shard := range l.shards.locks {
			entries = append(entries, shard.entries()...)
		}
	}
	return entries
}

func (l layout) semaphoreEntries() []Entry {
	nodes, gate := slices.Clone(l.permits), l.contenders
	held := min(l.capacity(), len(nodes))
	if held == 0 {
		// Curator keeps the gate for as long as its newest permit waits.
		held = max(1, len(nodes)-min(1, len(gate)))
	}
	if held < len(nodes) && len(gate) > 0 {
		gate = gate[1:] // the same caller as the waiting permit
	}
	for _, c := range gate {
		nodes = append(nodes, c.Name)
	}
	entries := make([]Entry, len(nodes))
	for i, node := range nodes {
		entries[i] = Entry{Node: node, State: Holding, Mode: Shared}
		if i >= held {
			entries[i].State, entries[i].WaitsFor = Waiting, nodes[i-1]
		}
	}
	return entries
}

// drop forgets nodes that went after the listing.
func (l *layout) drop(gone map[string]bool) {
	isGone := func(name string) bool { return gone[name] }
	l.contenders = slices.DeleteFunc(l.contenders, func(c order.Contender) bool { return gone[c.Name] })
	l.permits = slices.DeleteFunc(l.permits, isGone)
	l.members = slices.DeleteFunc(l.members, isGone)
	l.group = slices.DeleteFunc(l.group, isGone)
	if l.shards != nil {
		for i := range l.shards.locks {
			l.shards.locks[i].drop(gone)
		}
	}
}

func isPermit(name string) bool {
	_, numbered := order.Parse(name)
	return numbered && strings.Contains(name, "-lease-")
}
