package store

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/zkrecipes/zkrecipes/internal/zkconn"
)

// The model is one node, which others set, delete and create around one op of ours.
func TestFateIsNeverWrong(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var node State
		var zxid int64
		apply := func(op zkconn.Op) bool {
			zxid++
			switch {
			case op.Type == zkconn.Delete && node.Exists:
				node = State{}
			case op.Type == zkconn.CreatePersistent && !node.Exists:
				node = State{Exists: true, Data: op.Data, Stat: zkconn.Stat{Czxid: zxid}}
			case op.Type == zkconn.Set && node.Exists && (op.Version == zkconn.AnyVersion || op.Version == node.Version):
				node.Data, node.Version = op.Data, node.Version+1
			default:
				return false
			}
			return true
		}
		meddle := func() {
			for _, kind := range rapid.SliceOfN(rapid.SampledFrom([]zkconn.OpType{zkconn.Set, zkconn.Delete, zkconn.CreatePersistent}), 0, 3).Draw(t, "others") {
				apply(zkconn.Op{Type: kind, Data: []byte("theirs"), Version: zkconn.AnyVersion})
			}
		}
		meddle()
		before := node
		ours, err := before.put([]byte("ours"))
		require.NoError(t, err)
		switch rapid.IntRange(0, 2).Draw(t, "op") {
		case 1:
			ours.Version = zkconn.AnyVersion
		case 2:
			ours.Type = zkconn.Delete
		}
		meddle()
		applied := rapid.Bool().Draw(t, "arrives") && apply(ours)
		meddle()

		switch fateOf(ours, before, node) {
		case notApplied:
			require.False(t, applied)
		case asIfApplied:
			require.True(t, applied || ours.Type == zkconn.Delete && node.Czxid != before.Czxid)
		case unknown:
		}
	})
}
