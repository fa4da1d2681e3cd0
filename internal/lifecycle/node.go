package lifecycle

import "slices"

// Node is the state of one node and of the callers who share it. The zero value is HeldBack.
type Node[Caller comparable] struct {
	// Together lets its callers hold at the same time. Otherwise they take turns.
	Together bool
	// MayDowngrade makes it a reader's node once only reads are left on it.
	MayDowngrade bool
	// Keeps lets it go on holding after its last caller has left, until Evict.
	Keeps bool

	phase   Phase
	failure error
	watch   watchState
	waiting []Caller
	joined  int
	turns   int
	// The holds not yet released, nested ones included.
	writes, reads int
}

type watchState uint8

const (
	unwatched watchState = iota
	arming
	armed
)

// Phase is where the node stands.
func (n *Node[Caller]) Phase() Phase { return n.phase }

// Failure is why the node failed, if it has.
func (n *Node[Caller]) Failure() error { return n.failure }

// Joined counts the callers that it has had.
func (n *Node[Caller]) Joined() int { return n.joined }

// HoldsUpACaller reports whether a caller waits for another's turn to end.
func (n *Node[Caller]) HoldsUpACaller() bool { return !n.Together && n.inUse() && len(n.waiting) > 0 }

func (n *Node[Caller]) inUse() bool { return n.writes+n.reads > 0 }

func (n *Node[Caller]) queued() bool {
	return n.phase == Waiting || n.phase == Holding || n.phase == Kept
}

// Join adds a caller. Nobody may join after Close, Downgrade or a failure.
func (n *Node[Caller]) Join(caller Caller) Step[Caller] {
	n.waiting = append(n.waiting, caller)
	n.joined++
	if n.phase == Kept {
		n.phase = Holding
	}
	return n.settle(Step[Caller]{})
}

// Quit takes out a caller who has not been granted.
func (n *Node[Caller]) Quit(caller Caller) Step[Caller] {
	n.waiting = slices.DeleteFunc(n.waiting, func(other Caller) bool { return other == caller })
	return n.settle(Step[Caller]{})
}

// Start lets a node that is HeldBack be created.
func (n *Node[Caller]) Start() Step[Caller] {
	n.phase = Creating
	return Step[Caller]{Do: Create}
}

// Created is the outcome of Create.
func (n *Node[Caller]) Created(err error) Step[Caller] { return n.written(Waiting, err) }

// Downgraded is the outcome of Downgrade. It has an error only if the node was found deleted.
func (n *Node[Caller]) Downgraded(err error) Step[Caller] { return n.written(Holding, err) }

func (n *Node[Caller]) written(next Phase, err error) Step[Caller] {
	switch {
	case n.phase == Abandoned:
		n.phase = Deleting
		return Step[Caller]{Do: Delete}
	case err != nil:
		return n.fail(err)
	}
	n.phase, n.watch = next, unwatched
	return n.settle(Step[Caller]{Do: WatchLater})
}

// Admitted says that the rule has just let the node hold, and that there is lease to grant it on.
func (n *Node[Caller]) Admitted() Step[Caller] {
	if n.phase != Waiting {
		return Step[Caller]{}
	}
	n.phase = Holding
	return n.settle(n.serve())
}

// Checked answers Check. A later caller is served with no request to the server only if the
// node is watched, and its deletion would have been heard of. In doubt the rule is asked again.
func (n *Node[Caller]) Checked(trusted bool) Step[Caller] {
	switch {
	case !trusted:
		n.phase = Waiting
		return Step[Caller]{Do: Ask}
	case n.watch == armed:
		return n.serve()
	}
	return Step[Caller]{}
}

// serve grants all who wait if they hold together, and otherwise the first.
func (n *Node[Caller]) serve() Step[Caller] {
	step := Step[Caller]{Turn: n.turns}
	if n.Together {
		step.Grant, n.waiting = n.waiting, nil
		n.reads += len(step.Grant)
	} else {
		step.Grant, n.waiting = n.waiting[:1], n.waiting[1:]
		n.writes, n.turns = 1, n.turns+1
	}
	return step
}

// Nest adds a hold inside one that is not yet released.
func (n *Node[Caller]) Nest(shared bool) { *n.holds(shared)++ }

// Release ends one hold.
func (n *Node[Caller]) Release(shared bool) Step[Caller] {
	*n.holds(shared)--
	return n.settle(Step[Caller]{})
}

func (n *Node[Caller]) holds(shared bool) *int {
	if shared {
		return &n.reads
	}
	return &n.writes
}

// Evict ends Keeps. The callers that the node has are still served.
func (n *Node[Caller]) Evict() Step[Caller] {
	n.Keeps = false
	if n.phase != Kept {
		return Step[Caller]{}
	}
	return n.settle(Step[Caller]{})
}

// WatchDue says that the node has lived long enough to need its watch.
func (n *Node[Caller]) WatchDue() Step[Caller] { return Step[Caller]{Do: n.arm()} }

func (n *Node[Caller]) arm() Action {
	if !n.queued() || n.watch != unwatched {
		return 0
	}
	n.watch = arming
	return Watch
}

// RenewWatch says that the watch has fired for a change of data or a relink, and sets it again.
func (n *Node[Caller]) RenewWatch() Step[Caller] {
	n.watch = unwatched
	return n.WatchDue()
}

// Watched says that the watch stands.
func (n *Node[Caller]) Watched() Step[Caller] {
	n.watch = armed
	return n.settle(Step[Caller]{})
}

// Fail says that the rule has refused the node, or that it was found deleted. While a write of its
// own is in flight that means nothing: a downgrade and a delete both remove the watched node.
func (n *Node[Caller]) Fail(err error) Step[Caller] {
	if !n.queued() {
		return Step[Caller]{}
	}
	return n.fail(err)
}

func (n *Node[Caller]) fail(err error) Step[Caller] {
	step := Step[Caller]{Do: Lose, Refuse: n.waiting}
	n.phase, n.failure, n.waiting = Failed, err, nil
	return n.settle(step)
}

// Deleted is the outcome of Delete.
func (n *Node[Caller]) Deleted() Step[Caller] {
	n.phase = Gone
	return Step[Caller]{Do: Finish}
}

// settle adds to step what the callers who are left now call for.
func (n *Node[Caller]) settle(step Step[Caller]) Step[Caller] {
	switch {
	case len(n.waiting) > 0:
		if n.joined > 1 {
			step.Do |= n.arm()
		}
		if n.phase == Holding && (n.Together || !n.inUse()) {
			step.Do |= Check
		}
	case !n.inUse() && n.Keeps && n.phase == Holding:
		n.phase = Kept
		step.Do |= Keep | n.arm()
	case !n.inUse() && n.Keeps && n.phase == Kept:
	case !n.inUse():
		step.Do |= n.close()
	case n.phase == Holding && n.MayDowngrade && n.writes == 0:
		n.phase, n.MayDowngrade, n.Keeps = Downgrading, false, false
		step.Do |= Downgrade
	}
	return step
}

func (n *Node[Caller]) close() Action {
	switch n.phase {
	case HeldBack:
		n.phase = Gone
		return Close | Finish
	case Creating, Downgrading:
		n.phase = Abandoned
		return Close
	case Waiting, Holding, Kept, Failed:
		n.phase = Deleting
		return Close | Delete
	}
	return 0
}
