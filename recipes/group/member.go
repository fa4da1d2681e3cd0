package group

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/zkrecipes/zkrecipes/recipes"
)

// Member is one membership of a group. It is safe for concurrent use.
type Member struct {
	name     string
	register func(context.Context) (*recipes.Hold, error)
	timeout  func() time.Duration
	leave    context.CancelFunc
	gone     chan struct{}
	leaveErr error // set before gone is closed

	mu   sync.Mutex
	hold *recipes.Hold // the latest
	out  error         // why there is no newer one, if that is known
}

// Name returns the member's [Info.Name], which it keeps until it leaves.
func (m *Member) Name() string { return m.name }

// Err returns nil while the member is in the group. While it is on its way back, the error matches
// [recipes.ErrLost], and whatever keeps it out. After Leave it is [recipes.ErrNotHeld], and
// after the session's Close [recipes.ErrClosed].
func (m *Member) Err() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.out != nil {
		return m.out
	}
	return m.hold.Err()
}

// Leave takes the member out for good. It waits for the node to go as [recipes.Hold.Unlock]
// does, and fails only if the ensemble refuses to delete it. It may be called again.
func (m *Member) Leave() error {
	m.leave()
	<-m.gone
	return m.leaveErr
}

// stay brings the member back after each loss, until ctx ends or the session is closed.
func (m *Member) stay(ctx context.Context, h *recipes.Hold) {
	defer close(m.gone)
	defer m.leave()
	for h != nil {
		select {
		case <-h.Context().Done():
		case <-ctx.Done():
		}
		err := h.Unlock()
		if !errors.Is(err, recipes.ErrLost) && !errors.Is(err, recipes.ErrClosed) {
			m.leaveErr = err
			return
		}
		h = m.rejoin(ctx, h.Err())
	}
}

// rejoin returns nil if the member is out for good.
func (m *Member) rejoin(ctx context.Context, loss error) *recipes.Hold {
	for ctx.Err() == nil {
		h, err := m.register(ctx)
		switch {
		case err == nil:
			m.mu.Lock()
			defer m.mu.Unlock()
			m.hold, m.out = h, nil
			return h
		case errors.Is(err, recipes.ErrClosed):
			m.setOut(recipes.ErrClosed)
			return nil
		}
		// Nobody is there to be told of a refusal, and ACLs and credentials get mended.
		m.setOut(fmt.Errorf("%w, and the member cannot rejoin: %w", loss, err))
		select {
		case <-time.After(m.timeout() / 10):
		case <-ctx.Done():
		}
	}
	m.setOut(recipes.ErrNotHeld)
	return nil
}

func (m *Member) setOut(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.out = err
}
