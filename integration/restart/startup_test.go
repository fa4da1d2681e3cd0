package restart

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
	"github.com/zkrecipes/zkrecipes/znode"
)

// A snapshot has only the ACLs that were in use when it started. Each identity here has a single
// lock, so only its anchor keeps its ACL in use between the Unlock and the Lock.
func TestServerStartsAfterTheLastZnodeOfAnACLIsRecreated(t *testing.T) {
	f := newFixture(t)
	server := f.ensemble.Servers()[0]
	rawClient := testkit.NewWitness(t, server.Addr())
	var locks []*mutex.Mutex
	var holds []*recipes.Hold
	getPath := func(index int) string { return fmt.Sprint("/lock", index) }
	for i, options := range [][]session.Option{
		{},
		{session.WithDigestAuth("user", "password")},
		{session.WithDigestAuth("user", "rotated password")},
		{session.WithDigestAuth("user", "password"), session.WithACL(session.CreatorACL(session.PermAll), session.WorldACL(session.PermRead|session.PermWrite))},
		{session.WithACL(session.WorldACL(session.PermAll &^ session.PermAdmin))},
	} {
		locks = append(locks, mutex.New(f.openSession(server.Addr(), options...), getPath(i)))
		holds = append(holds, requireResult(f, locks[i].Lock))
	}
	require.NoError(t, server.RunDuringSnapshot(func() {
		for i, lock := range locks {
			require.NoError(t, holds[i].Unlock())
			f.waitUntilReaped(rawClient.Conn, getPath(i))
			holds[i] = requireResult(f, lock.Lock)
		}
	}))
	require.NoError(t, server.Restart())
	for _, h := range holds {
		require.NoError(t, h.Unlock())
	}
}

// The server expands an "auth" ACL in each create, and checks the size of the result only when it reads its log.
func TestServerStartsAfterTheLargestTransaction(t *testing.T) {
	t.Parallel()
	user := strings.Repeat("u", 110) // with its digest, an identity of 139 bytes
	for name, option := range map[string]session.Option{
		"digest": session.WithDigestAuth(user, "password"),
		"SASL":   session.WithSASLDigest(strings.Repeat(user, 5), "password"),
	} {
		t.Run(name, func(t *testing.T) {
			// Without the extra size, a record must fit jute.maxbuffer itself.
			f := newFixture(t, zktest.WithSASLUser(strings.Repeat(user, 5), "password"), zktest.WithProperty("zookeeper.jute.maxbuffer.extrasize", "0"))
			s := f.openSession(f.ensemble.ConnectString(), option)
			ops := make([]znode.Op, 11_000)
			for i := range ops {
				ops[i] = znode.Create(fmt.Sprint("/", i), nil)
			}
			require.ErrorIs(t, znode.Commit(f.ctx, s, ops...), recipes.ErrLimit)
			require.Equal(t, []string{"zookeeper"}, listChildren(f, s, "/"))
			for errors.Is(znode.Commit(f.ctx, s, ops...), recipes.ErrLimit) {
				ops = ops[:len(ops)*95/100]
			}
			require.Greater(t, len(ops), 1000)
			require.NoError(t, f.ensemble.Servers()[0].Restart())
			require.Len(t, listChildren(f, s, "/"), len(ops)+1)
		})
	}
}
