package queue

import (
	"errors"

	"github.com/zkrecipes/zkrecipes/internal/errs"
)

// logIfLost marks h, which may be nil, as a caller's own hold. The steps of a larger recipe and
// the holds nested in h are lost with it, and get no line of their own.
func (h *Hold) logIfLost() {
	if h == nil {
		return
	}
	h.logsLoss.Store(true)
	if h.lettingGo.Load() {
		h.logLoss()
	}
}

// logLoss logs that h is lost, once. The logger is the user's, so engine.mu must not be held.
func (h *Hold) logLoss() {
	cause := h.Err()
	if !errors.Is(cause, errs.ErrLost) {
		return
	}
	first := h.logsLoss.Swap(false)
	if !first {
		return
	}
	n := h.firstLost().turn.node
	path := n.Path
	if n.Name != "" {
		path = n.nameKey().path
	}
	n.engine.supervisor.Warn("hold lost", path, cause)
}

// firstLost finds where a loss began. Each part is held within the one before, and is lost with it.
func (h *Hold) firstLost() *Hold {
	for _, part := range h.parts() {
		if errors.Is(part.Err(), errs.ErrLost) {
			return part
		}
	}
	return h
}
