package interop

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes/multilock"
)

// ourMultiLock locks children of the path, all in one mode.
func ourMultiLock(mode func(string) multilock.Member, children ...string) recipe {
	return func(t *testing.T, path string) contender {
		members := make([]multilock.Member, len(children))
		for i, child := range children {
			members[i] = mode(path + "/" + child)
		}
		return holding(multilock.New(testkit.Open(t, connect), members).Lock)
	}
}

func curatorsMultiLock(kind string, children ...string) recipe {
	var members []string
	for _, child := range children {
		members = append(members, kind, child)
	}
	return curator.recipe("InterProcessMultiLock", members...)
}

func TestMultiLocksTakeTurnsOverOneCommonMember(t *testing.T) {
	for _, p := range []pair{
		{"Exclusive, InterProcessMutex", ourMultiLock(multilock.Exclusive, "a", "b"), curatorsMultiLock("InterProcessMutex", "b", "c")},
		{"Write, readLock", ourMultiLock(multilock.Write, "a", "b"), curatorsMultiLock("readLock", "b", "c")},
		{"Shared, writeLock", ourMultiLock(multilock.Shared, "a", "b"), curatorsMultiLock("writeLock", "b", "c")},
	} {
		inBothOrders(t, p.name, p.ours, p.theirs, func(s scene, first, second contender) {
			require.False(s.t, s.overlap(s.path+"/b", first, second, moment))
		})
	}
}

func TestMultiLocksOfReadersHoldTogether(t *testing.T) {
	ours, theirs := ourMultiLock(multilock.Shared, "a", "b"), curatorsMultiLock("readLock", "a", "b")
	inBothOrders(t, "Shared, readLock", ours, theirs, func(s scene, first, second contender) {
		require.True(s.t, s.overlap(s.path+"/b", first, second, testkit.Patience))
	})
}

// Curator locks in the order of its list, so that has to be sorted. Ours need not be.
func TestMultiLocksDoNotDeadlock(t *testing.T) {
	s := newScene(t)
	s.contend(1,
		rival{ourMultiLock(multilock.Exclusive, "c", "b", "a")(t, s.path), 1},
		rival{ourMultiLock(multilock.Exclusive, "b", "a")(t, s.path), 1},
		rival{curatorsMultiLock("InterProcessMutex", "a", "b", "c")(t, s.path), 1},
		rival{curatorsMultiLock("InterProcessMutex", "b", "c")(t, s.path), 1},
	)
}
