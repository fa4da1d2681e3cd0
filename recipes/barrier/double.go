package barrier

import (
	"context"
	"errors"
	"fmt"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

// MaxMembers is the most members that a double barrier can wait for.
const MaxMembers = 10_000

// Double makes a group start together and finish together. The same group can use it
// again and again. It is safe for concurrent use: each Enter is a member of its own.
type Double struct {
	engine  *queue.Engine
	request queue.Request
	size    int
}

// NewDouble returns the double barrier at path, for n members. It does no I/O, and
// leaves a bad argument for the first call to report.
func NewDouble(s *session.Session, path string, n int, options ...recipes.Option) *Double {
	request := queue.NewRequest("barrier", path, queue.Exclusive, options)
	request.Member, request.Alone, request.ExpectsRivals, request.MayShareToken = true, true, true, true
	if request.Err == nil && (n < 1 || n > MaxMembers) {
		request.Err = fmt.Errorf("%w: a double barrier has 1 to %d members, not %d", recipes.ErrInvalidArgument, MaxMembers, n)
	}
	return &Double{(*queue.Engine)(s), request, n}
}

// Enter waits until n members have entered, or ctx ends. A caller that gives up no
// longer counts. One that comes while anyone is inside passes at once.
func (d *Double) Enter(ctx context.Context) (*Member, error) {
	request, r := d.request, &round{supervisor: d.engine.Supervisor(), path: d.request.Path, size: d.size}
	request.Rule = r
	h, err := d.engine.Acquire(ctx, &request)
	if err != nil {
		return nil, err
	}
	return &Member{h, r}, nil
}

// Member is a caller inside a [Double].
type Member struct {
	hold  *queue.Hold
	round *round
}

// Context ends on Leave, and before the others can take this member for gone, as a
// [recipes.Hold]'s does.
func (m *Member) Context() context.Context { return m.hold.Context() }

// Leave waits until every member, latecomers included, has left or crashed, or ctx ends. Either way
// this member has left. It returns [recipes.ErrLost] if the others may not have waited for it.
func (m *Member) Leave(ctx context.Context) error {
	err := m.leaveAndWait(ctx)
	if err != nil && !errors.Is(err, errs.ErrNotHeld) {
		m.round.startCleanup(m.hold.Place().Node()) // the member's session may have expired
	}
	return err
}

func (m *Member) leaveAndWait(ctx context.Context) error {
	if ctx.Err() != nil {
		m.hold.Abandon(ctx)
		return errs.OfContext(ctx)
	}
	if err := m.hold.UnlockWithin(ctx); err != nil {
		return err
	}
	return m.round.supervisor.Block(ctx, func(ctx context.Context, zk *supervisor.ZKSession) error {
		for {
			insider, err := m.round.finish(ctx, zk)
			if insider == "" {
				return err
			}
			if err := waitUntilDeleted(ctx, zk, m.round.path+"/"+insider); err != nil {
				return err
			}
		}
	})
}
