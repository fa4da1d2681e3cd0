package queue

import (
	"time"

	"github.com/zkrecipes/zkrecipes/internal/order"
)

// Spec is what a node is. Only callers who ask for the same Spec can share one.
type Spec struct {
	Path   string
	Marker order.Marker
	// Member makes it a member of a double barrier: named by its UUID alone, and excluding nobody.
	Member bool
	// Name, if not empty, is the whole name of a Member, whose Data is then stored as it is. See named.go.
	Name string
	// ReadMarker marks the node after a downgrade. Without one there is no downgrade.
	ReadMarker order.Marker
	// Data is the user's own.
	Data string
	// Persistent parents are not containers, and we never delete them.
	Persistent bool
	// Keep is how long it stays after its last Unlock. See keep.go.
	Keep time.Duration
	// Together lets the callers who share an exclusive node hold it at the same time.
	Together bool
}

func (s *Spec) holdsTogether() bool { return s.Together || s.Marker.Shared() }

// Request is one call for a hold.
type Request struct {
	Spec
	// Recipe labels the request in metrics.
	Recipe string
	// Rule says when its node holds.
	Rule Rule
	// Alone asks for a node that no other call shares, and never re-enters a hold.
	Alone bool
	// ExpectsRivals makes the release use a handoff even if no contender was listed.
	ExpectsRivals bool
	// Abreast, if positive, is how many such calls the queue at Path serves in one step. See throttles.
	Abreast int
	// MayShareToken lets the node be created in one transaction with others on its path.
	MayShareToken bool
	// Try asks for errs.ErrBusy at once if someone is ahead.
	Try bool
	// MaxWait, if positive, asks for errs.ErrBusy after that long.
	MaxWait time.Duration
	// Err is a fault in the arguments, which constructors leave to the first call.
	Err error

	isTentative bool // see order.Marker.MarkTentative
}

// excludesAll reports whether req is for a plain exclusive lock, which one call at most can have.
func (req *Request) excludesAll() bool { return req.Rule == InOrder{} && !req.Marker.Shared() }
