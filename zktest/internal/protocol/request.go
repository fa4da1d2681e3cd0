// Package protocol knows what the faults need of ZooKeeper's streams, peers and files.
package protocol

import "github.com/zkrecipes/zkrecipes/internal/wire"

// A Effect is a set of things that a request does.
type Effect uint8

// The things that a request can do.
const (
	Create Effect = 1 << iota
	Delete
	SetData
	List
)

// Classify returns what a request does: for a Multi or a multiRead, all that its parts do.
func Classify(request wire.Request) Effect {
	if request.Op == wire.OpMultiRead && request.Lists() {
		return List
	} else if request.Op != wire.OpMulti {
		return effectOf(request.Op)
	}
	var effect Effect
	for _, change := range request.Changes() {
		effect |= effectOf(change.Op)
	}
	return effect
}

func effectOf(op wire.Op) Effect {
	switch op {
	case wire.OpCreate, wire.OpCreate2, wire.OpCreateContainer, wire.OpCreateTTL:
		return Create
	case wire.OpDelete:
		return Delete
	case wire.OpSetData:
		return SetData
	case wire.OpGetChildren, wire.OpGetChildren2:
		return List
	}
	return 0
}
