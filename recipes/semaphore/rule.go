package semaphore

import (
	"context"
	"fmt"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/queue"
)

// firstOf admits the first N permits. Curator admits one when there are at most N in
// all, which implies the same. So the newest holder, whosever it is, has counted all
// the others, and there are never more than N, with or without the gate.
type firstOf int

func (n firstOf) Admit(ctx context.Context, p *queue.Place, try bool) (changed <-chan struct{}, err error) {
	children := p.Listing()
	switch ahead, _ := order.PermitsAhead(p.Name, children); {
	case children != nil && (try || len(ahead) < int(n)): // there is nothing to watch for
	case try:
		children, err = p.ZK.Conn.Children(ctx, p.Path)
	default:
		children, changed, err = p.ZK.Conn.WatchChildren(ctx, p.Path)
	}
	if err != nil {
		return nil, p.MapNoNodeError(err)
	}
	ahead, listed := order.PermitsAhead(p.Name, children)
	if !listed {
		return nil, p.NewDeletedError()
	}
	if err := n.agree(p.Path, ahead); err != nil {
		return nil, err
	}
	if len(ahead) < int(n) {
		return nil, nil
	}
	p.RecordHolder(order.FindFirstPermit(ahead))
	if try {
		return nil, noneFree(p.Path)
	}
	return changed, nil
}

func (n firstOf) HoldsUp(_ context.Context, _ *queue.Place, children []string) (bool, error) {
	return len(children) > int(n), nil
}

// agree checks that the permits at path were taken with the same total.
func (n firstOf) agree(path string, permits []string) error {
	for _, name := range permits {
		if theirs, stated := order.PermitCapacity(name); stated && theirs != int(n) {
			return fmt.Errorf("%w: %q is in use with %d, not %d", ErrMismatch, path, theirs, n)
		}
	}
	return nil
}

func noneFree(path string) error {
	return fmt.Errorf("%w: too few permits of %q are free", errs.ErrBusy, path)
}
