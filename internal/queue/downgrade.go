package queue

import (
	"errors"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/order"
)

// startDowngrade swaps a write node for a read node. The new one keeps the old one's number, so
// no writer gets in between, and has the token in its data, since its own czxid is a later one.
func (n *node) startDowngrade() {
	n.stopSharing()
	n.stopKeeping()
	n.downgrade = newOutcome()
	old, token := n.place, n.token
	go func() {
		own, _ := order.Parse(old.Name)
		place, err := old.replace(order.Name(n.prefix(n.ReadMarker), own.Seq), n.engine.dataOf(n.Data, token))
		var deleted error // after any other failure the write node stays, and covers the read
		if errors.Is(err, errs.ErrDeleted) {
			deleted = err
		}
		n.update(func() {
			n.place = place
			n.do(n.life.Downgraded(deleted))
		})
		n.downgrade.finish(err)
	}()
}
