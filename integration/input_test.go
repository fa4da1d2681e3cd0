package integration

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/barrier"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/recipes/multilock"
	"github.com/zkrecipes/zkrecipes/recipes/once"
	"github.com/zkrecipes/zkrecipes/recipes/rwlock"
	"github.com/zkrecipes/zkrecipes/recipes/semaphore"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

const maxData = 256 << 10

// callsAt returns a call of every recipe on path.
func (c *client) callsAt(path string, options ...recipes.Option) []func(context.Context) error {
	calls := []func(context.Context) error{
		errorOf(barrier.NewDouble(c.Session, path, 1, options...).Enter),
		func(ctx context.Context) error {
			return once.New(c.Session, path, forever, options...).Do(ctx, succeed)
		},
	}
	for _, r := range allRecipes {
		calls = append(calls, errorOf(func(ctx context.Context) (grant, error) { return r.acquire(ctx, c.Session, path, options...) }))
	}
	return calls
}

func TestInvalidPathsAreRefusedWithTheirCause(t *testing.T) {
	s := begin(t)
	a := s.client()
	for path, cause := range map[string]string{
		s.path + "/🔒":    "U+1F512",
		s.path + "/../x": `".."`,
		s.path[1:]:       "start with a slash",
		s.path + "//x":   "two slashes",
		s.path + "/\x00": "U+0000",
		s.path + "/\xff": "UTF-8",
		s.path + "/" + strings.Repeat("x", 2<<20): "limit",
		s.path + strings.Repeat("/x", 100):        "segments",
	} {
		for _, call := range append(a.callsAt(path), barrier.New(a.Session, path).Set) {
			err := call(s.ctx)
			require.ErrorIs(t, err, recipes.ErrInvalidPath)
			require.ErrorContains(t, err, cause)
		}
	}
	refused(s.ctx, t, a.mutexAt("").Lock, recipes.ErrInvalidPath)
	refused(s.ctx, t, a.mutexAt("/").Lock, recipes.ErrInvalidPath)
	require.Empty(t, a.meter.read().batches)
	a.requireUndisturbed()
}

func TestPathUnderAnEphemeralNodeIsInvalid(t *testing.T) {
	s := begin(t)
	a := s.client()
	h := s.hold(a.mutex().Lock)
	for _, call := range a.callsAt(h.Node() + "/below") {
		require.ErrorIs(t, call(s.ctx), recipes.ErrInvalidPath)
	}
	s.unlock(h)
	s.awaitNothingLeft()
	a.requireUndisturbed()
}

func TestTrailingSlashIsTheSameLock(t *testing.T) {
	s := begin(t)
	h := s.hold(s.client().mutexAt(s.path + "/").Lock)
	refused(s.ctx, t, s.client().mutex().TryLock, recipes.ErrBusy)
	s.unlock(h)
}

func TestPathMakesAnyTextALockOfItsOwn(t *testing.T) {
	s := begin(t)
	a := s.client()
	holds := []*recipes.Hold{}
	for _, text := range []string{"", "%", ".", "..", "🔒", "a/b", "a%2Fb", "\x00", "\xff", " ", "\uffff", "lock-0000000000"} {
		holds = append(holds, s.hold(a.mutexAt(recipes.Path(s.path, text)).TryLock))
	}
	require.Len(t, s.witness.Nodes(s.path), len(holds))
	s.unlock(append(holds, s.hold(a.mutex().TryLock))...)
}

func TestOversizedDataIsRefusedBeforeItIsSent(t *testing.T) {
	s := begin(t)
	a := s.client()
	for _, size := range []int{maxData + 1, 2 << 20} {
		for _, call := range a.callsAt(s.path, recipes.WithData(make([]byte, size))) {
			require.ErrorIs(t, call(s.ctx), recipes.ErrLimit)
		}
	}
	require.Empty(t, a.meter.read().batches)
	a.requireUndisturbed()
}

func TestLargestDataFitsHoweverItIsEscaped(t *testing.T) {
	s := begin(t)
	a := s.client(session.WithID(strings.Repeat("\x01", 1024)))
	for _, unit := range []string{`"`, "\x00", "\xff", "\u2028"} {
		data := bytes.Repeat([]byte(unit), maxData/len(unit))
		election := a.election(recipes.WithData(data))
		term := must(s.ctx, t, election.Campaign)
		require.True(t, bytes.Equal(data, must(s.ctx, t, election.Leader).Data), "%q", unit)
		require.NoError(t, term.Resign())
	}
	a.requireUndisturbed()
}

func TestOversizedACLIsRefusedBeforeItIsSent(t *testing.T) {
	s := begin(t)
	a := s.client(session.WithACL(session.DigestACL(session.PermAll, strings.Repeat("x", 1<<20), "password")))
	refused(s.ctx, t, a.mutex().Lock, recipes.ErrLimit)
	refused(s.ctx, t, a.election().Leader, leader.ErrNoLeader)
	require.Empty(t, a.meter.read().reconnects)
}

func TestBadCountsAndStylesAreInvalidArguments(t *testing.T) {
	s := begin(t)
	a := s.client()
	calls := append(a.callsAt(s.path, recipes.WithNaming("unheard of")),
		errorOf(rwlock.New(a.Session, s.path, recipes.WithNaming(recipes.LatchNames)).RLock),
		errorOf(leases(semaphore.New(a.Session, s.path, 0), 1)),
		errorOf(leases(semaphore.New(a.Session, s.path, semaphore.MaxLeases+1), 1)),
		errorOf(leases(a.semaphore(2), 0)),
		errorOf(leases(a.semaphore(2), 3)),
		errorOf(multilock.New(a.Session, nil).Lock),
		errorOf(barrier.NewDouble(a.Session, s.path, 0).Enter),
		errorOf(once.New(a.Session, s.path, 0).Last),
	)
	for i, call := range calls {
		require.ErrorIs(t, call(s.ctx), recipes.ErrInvalidArgument, "call %d", i)
	}
	require.Empty(t, a.meter.read().batches)
}

func TestOptionsOfJobsAreRefusedElsewhere(t *testing.T) {
	s := begin(t)
	a := s.client()
	for _, option := range []recipes.Option{once.WithRetry(), once.WithErrorHandler(func(error) {})} {
		for i, call := range slices.Delete(a.callsAt(s.path, option), 1, 2) { // all but the job
			require.ErrorIs(t, call(s.ctx), recipes.ErrInvalidArgument, "call %d", i)
		}
	}
}

func TestWriteMayUseTheWholeDeclaredServerBuffer(t *testing.T) {
	t.Parallel()
	const bufferSize = 4 << 20
	s := beginOn(t, zktest.Start(t, zktest.WithProperty("jute.maxbuffer", fmt.Sprint(bufferSize))))
	node := s.client(session.WithServerBuffer(bufferSize)).znode(s.path)
	for _, size := range []int{1_400_000, 4_000_000} {
		require.NoError(t, node.Set(s.ctx, make([]byte, size)))
		require.Len(t, must(s.ctx, t, node.Get).Data, size)
	}
	require.ErrorIs(t, node.Set(s.ctx, make([]byte, bufferSize)), recipes.ErrLimit)
}
