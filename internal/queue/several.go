package queue

import (
	"context"
)

// TakeAll takes holds one after another, each within the last, so that the final
// one is lost when any is, and unlocks them all. A failure gives them all up.
func (a *Attempt) TakeAll(ctx context.Context, reqs []*Request) ([]*Hold, error) {
	next := &ahead{Attempt: a}
	defer next.giveBack()
	h, err := next.take(ctx, reqs)
	if err != nil {
		return nil, err
	}
	holds := []*Hold{h}
	for i := 1; i < len(reqs); i++ {
		h.pin()
		inner, err := h.Then(ctx, func(ctx context.Context) (*Hold, error) { return next.take(ctx, reqs[i:]) })
		if err != nil {
			h.standFor(holds[:len(holds)-1])
			a.Drop(h)
			return nil, err
		}
		h, holds = inner, append(holds, inner)
	}
	h.standFor(holds[:len(holds)-1])
	return holds, nil
}

// Then acquires another hold within h, and fails with the loss of h if that comes first.
func (h *Hold) Then(ctx context.Context, acquire func(context.Context) (*Hold, error)) (next *Hold, _ error) {
	err := h.during(ctx, func(ctx context.Context) (err error) {
		next, err = acquire(ctx)
		return err
	})
	return next, err
}

func (h *Hold) standFor(parts []*Hold) {
	if len(parts) > 0 {
		h.extras().parts.Store(&parts)
	}
}

// parts are the other holds that h stands for.
func (h *Hold) parts() []*Hold {
	if x := h.extra.Load(); x != nil && x.parts.Load() != nil {
		return *x.parts.Load()
	}
	return nil
}
