package interop

import (
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
)

type pair struct {
	name         string
	ours, theirs recipe
}

func TestConflictingPairsTakeTurns(t *testing.T) {
	for _, p := range []pair{
		{"mutex, InterProcessMutex", ourMutex(), curator.recipe("InterProcessMutex")},
		{"persistent mutex, InterProcessMutex", ourMutex(persistent), curator.recipe("InterProcessMutex")},
		{"mutex, LeaderSelector", ourMutex(), curator.recipe("LeaderSelector")},
		{"leader, InterProcessMutex", ourLeader(), curator.recipe("InterProcessMutex")},
		{"leader, LeaderSelector", ourLeader(), curator.recipe("LeaderSelector")},
		{"latch-named leader, LeaderLatch", ourLeader(latchNames), curator.recipe("LeaderLatch")},
		{"writer, writeLock", ourWriter(), curator.recipe("writeLock")},
		{"writer, readLock", ourWriter(), curator.recipe("readLock")},
		{"reader, writeLock", ourReader(), curator.recipe("writeLock")},

		{"mutex, zk.Lock", ourMutex(), zkLock},
		{"persistent mutex, zk.Lock", ourMutex(persistent), zkLock},
		{"leader, zk.Lock", ourLeader(), zkLock},
		{"writer, zk.Lock", ourWriter(), zkLock},
		{"reader, zk.Lock", ourReader(), zkLock},
		{"kazoo-named mutex, zk.Lock", ourMutex(kazooNames), zkLock},
		{"kazoo-named leader, zk.Lock", ourLeader(kazooNames), zkLock},
		{"kazoo-named writer, zk.Lock", ourWriter(kazooNames), zkLock},
		{"kazoo-named reader, zk.Lock", ourReader(kazooNames), zkLock},

		{"kazoo-named mutex, Lock", ourMutex(kazooNames), kazoo.recipe("Lock")},
		{"kazoo-named leader, Lock", ourLeader(kazooNames), kazoo.recipe("Lock")},
		{"kazoo-named leader, Election", ourLeader(kazooNames), kazoo.recipe("Election")},
		{"kazoo-named writer, WriteLock", ourWriter(kazooNames), kazoo.recipe("WriteLock")},
		{"kazoo-named writer, ReadLock", ourWriter(kazooNames), kazoo.recipe("ReadLock")},
		{"kazoo-named reader, WriteLock", ourReader(kazooNames), kazoo.recipe("WriteLock")},
		{"kazoo-named reader, Lock with patterns", ourReader(kazooNames), kazoo.recipe("Lock", "__rlock__")},

		{"mutex, Lock with patterns", ourMutex(persistent), kazoo.recipe("Lock", "-lock-")},
		{"leader, Lock with patterns", ourLeader(persistent), kazoo.recipe("Lock", "-lock-")},
		{"leader, Election with patterns", ourLeader(persistent), kazoo.recipe("Election", "-lock-")},
		{"writer, WriteLock with patterns", ourWriter(persistent), kazoo.recipe("WriteLock", "__WRIT__", "__READ__")},
		{"writer, ReadLock with patterns", ourWriter(persistent), kazoo.recipe("ReadLock", "__WRIT__")},
		{"writer, Lock with patterns", ourWriter(persistent), kazoo.recipe("Lock", "__WRIT__", "__READ__")},
		{"reader, WriteLock with patterns", ourReader(persistent), kazoo.recipe("WriteLock", "__WRIT__", "__READ__")},
		{"reader, Lock with patterns", ourReader(persistent), kazoo.recipe("Lock", "__WRIT__", "__READ__")},
	} {
		inBothOrders(t, p.name, p.ours, p.theirs, func(s scene, first, second contender) {
			require.False(s.t, s.overlap(s.path, first, second, moment))
		})
	}
}

func TestReadersHoldTogether(t *testing.T) {
	for _, p := range []pair{
		{"reader, readLock", ourReader(), curator.recipe("readLock")},
		{"kazoo-named reader, ReadLock", ourReader(kazooNames), kazoo.recipe("ReadLock")},
		{"reader, ReadLock with patterns", ourReader(persistent), kazoo.recipe("ReadLock", "__WRIT__")},
	} {
		inBothOrders(t, p.name, p.ours, p.theirs, func(s scene, first, second contender) {
			require.True(s.t, s.overlap(s.path, first, second, testkit.Patience))
		})
	}
}

// This is the control: the probe that clears the safe pairs catches these.
func TestUnsafePairsOverlapWhenWeHoldFirst(t *testing.T) {
	for _, p := range []pair{
		{"mutex, Lock", ourMutex(persistent), kazoo.recipe("Lock")},
		{"mutex, writeLock", ourMutex(), curator.recipe("writeLock")},
		{"writer, InterProcessMutex", ourWriter(), curator.recipe("InterProcessMutex")},
	} {
		t.Run(p.name, func(t *testing.T) {
			s := newScene(t)
			require.True(t, s.overlap(s.path, p.ours(t, s.path), p.theirs(t, s.path), testkit.Patience), "the peer should not see our node")
		})
	}
}

func TestOurDefaultNamesAreRefusedBesideKazooAndLeaderLatch(t *testing.T) {
	for option, pairs := range map[string][]pair{
		"KazooNames": {
			{"mutex, Lock", ourMutex(), kazoo.recipe("Lock")},
			{"reader, ReadLock", ourReader(), kazoo.recipe("ReadLock")},
			{"latch-named leader, Election", ourLeader(latchNames), kazoo.recipe("Election")},
		},
		"LatchNames": {
			{"leader, LeaderLatch", ourLeader(), curator.recipe("LeaderLatch")},
			{"persistent mutex, LeaderLatch", ourMutex(persistent), curator.recipe("LeaderLatch")},
		},
	} {
		for _, p := range pairs {
			t.Run(p.name, func(t *testing.T) {
				s := newScene(t)
				letGo := s.take(p.theirs(t, s.path))
				_, err := p.ours(t, s.path)(s.ctx)
				require.ErrorIs(t, err, recipes.ErrInvalidArgument)
				require.ErrorContains(t, err, option)
				require.Len(t, s.Nodes(s.path), 1)

				status, err := inspect.Read(s.ctx, testkit.Open(t, connect), s.path)
				require.NoError(t, err)
				require.Equal(t, strings.ToLower(strings.TrimSuffix(option, "Names")), string(status.Naming))
				require.NoError(t, letGo())
			})
		}
	}
}

// The peer ignores our znodes, so it holds as soon as it has queued behind our waiter.
func TestWaiterIsRefusedWhenAnotherCuratorProtocolHoldsBehindIt(t *testing.T) {
	for expectedProtocol, pairs := range map[string][]pair{
		"InterProcessReadWriteLock": {
			{"mutex, writeLock", ourMutex(), curator.recipe("writeLock")},
			{"leader, readLock", ourLeader(), curator.recipe("readLock")},
		},
		"InterProcessMutex": {
			{"writer, InterProcessMutex", ourWriter(), curator.recipe("InterProcessMutex")},
			{"reader, LeaderSelector", ourReader(), curator.recipe("LeaderSelector")},
			{"latch-named leader, InterProcessMutex", ourLeader(latchNames), curator.recipe("InterProcessMutex")},
			{"kazoo-named mutex, InterProcessMutex", ourMutex(kazooNames), curator.recipe("InterProcessMutex")},
		},
	} {
		for _, p := range pairs {
			t.Run(p.name, func(t *testing.T) {
				s := newScene(t)
				s.createPath()
				// A predecessor that sends no handoff, and that the peer ignores too.
				predecessor, err := s.Create(s.path+"/other-", nil, zk.FlagEphemeral|zk.FlagSequence, zk.WorldACL(zk.PermAll))
				require.NoError(t, err)
				waiter := s.queue(p.ours(t, s.path), s.path, 2)
				unlock := s.take(p.theirs(t, s.path))
				require.NoError(t, s.Delete(predecessor, -1))
				require.ErrorContains(t, waiter.Failure(t, recipes.ErrInvalidArgument), expectedProtocol)

				_, err = p.ours(t, s.path)(s.ctx)
				require.ErrorContains(t, err, expectedProtocol, "a new call behind the peer")
				require.NoError(t, unlock())
			})
		}
	}
}

func TestOurOwnStylesTakeTurnsWithEachOther(t *testing.T) {
	for name, other := range map[string]recipe{"latch": ourLeader(latchNames), "kazoo": ourMutex(kazooNames)} {
		inBothOrders(t, name, ourMutex(), other, func(s scene, first, second contender) {
			require.False(s.t, s.overlap(s.path, first, second, moment))
		})
	}
}

func TestMixedContentionKeepsExclusion(t *testing.T) {
	// A writer weighs as much as all the readers of a mix together.
	const writer, reader = 3, 1
	kept := recipes.WithKeep(200 * time.Millisecond)
	type side struct {
		recipe recipe
		weight int64
	}
	// kazoo's ReadLock is left out: before 2.9.0 it deadlocks with any writer behind it.
	// zk.Lock gives up on a container that comes and goes during its three tries.
	for name, sides := range map[string][]side{
		"Curator's mutex":           {{ourMutex(), writer}, {ourLeader(), writer}, {curator.recipe("InterProcessMutex"), writer}},
		"kept locks, Curator's":     {{ourWriter(kept), writer}, {ourReader(kept), reader}, {curator.recipe("writeLock"), writer}, {curator.recipe("readLock"), reader}},
		"a kept mutex":              {{ourMutex(kept, persistent), writer}, {curator.recipe("InterProcessMutex"), writer}, {zkLock, writer}},
		"kept locks, kazoo's":       {{ourWriter(kept, kazooNames), writer}, {ourReader(kept, kazooNames), reader}, {kazoo.recipe("WriteLock"), writer}},
		"zk.Lock":                   {{ourMutex(persistent), writer}, {ourReader(persistent), reader}, {zkLock, writer}},
		"Curator's read-write lock": {{ourWriter(), writer}, {ourReader(), reader}, {curator.recipe("writeLock"), writer}, {curator.recipe("readLock"), reader}},
		"kazoo's locks":             {{ourWriter(kazooNames), writer}, {ourReader(kazooNames), reader}, {kazoo.recipe("WriteLock"), writer}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			var rivals []rival
			for i, side := range sides {
				rivals = append(rivals, rival{side.recipe(t, s.path), side.weight})
				if i == 0 { // two callers of one session, who may share a node
					rivals = append(rivals, rivals[0])
				}
			}
			s.contend(writer, rivals...)
			s.AwaitNodes(s.path, 0)
		})
	}
}
