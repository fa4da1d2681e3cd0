package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
)

// lose ends h, and lets go of its node once its holder has had the time to stop. The session
// may well survive, and the node would then block everybody until an Unlock that may never come.
func (h *Hold) lose(cause error) {
	h.scope.cancel(cause)
	already := h.lettingGo.Swap(true)
	if already {
		return
	}
	go h.logLoss() // the caller may have engine.mu
	time.AfterFunc(h.turn.node.zk.Timeout().Grace(), func() {
		if tenure := h.turn.tenure; errors.Is(tenure.Err(), errs.ErrLapsed) {
			time.Sleep(time.Until(tenure.Until())) // ValidUntil has promised a little more than the grace
		}
		if h.pinned.Load() {
			return
		}
		h.turn.release(h, nil)
		for _, part := range slices.Backward(h.parts()) {
			part.turn.release(part, nil)
		}
	})
}

// pin keeps the node after a loss, for a hold whose Unlock is sure to come.
func (h *Hold) pin() { h.pinned.Store(true) }

// follow makes the holds that the node grants from now on lose when tenure ends.
func (n *node) follow(tenure *supervisor.Tenure) {
	if tenure == n.tenure {
		return
	}
	n.tenure, n.unfollow = tenure, context.AfterFunc(tenure.Context(), func() {
		cause := tenure.Err()
		if errors.Is(cause, errs.ErrClosed) {
			return // Close gives the same grace
		}
		n.update(func() {
			for _, h := range n.holds {
				if h.turn.tenure == tenure {
					h.lose(cause)
				}
			}
		})
	})
}

// loseHolds ends every hold on a node that has failed.
func (n *node) loseHolds() {
	for _, h := range n.holds {
		h.lose(lossOf(n.life.Failure()))
	}
}

// lossOf is what a holder is told when its node fails with err.
func lossOf(err error) error {
	if errors.Is(err, errs.ErrLost) || errors.Is(err, errs.ErrClosed) {
		return err
	}
	return fmt.Errorf("%w: %w", errs.ErrLost, err)
}
