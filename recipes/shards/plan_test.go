package shards

import (
	"crypto/rand"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// ownersOf requires that each shard has one owner among members, and that counts are within one.
func ownersOf(t require.TestingT, p plan, members []string) (owners []string) {
	owners = make([]string, p.Shards)
	var counts []int
	total := 0
	for _, member := range members {
		counts, total = append(counts, len(p.Owners[member])), total+len(p.Owners[member])
		for _, shard := range p.Owners[member] {
			owners[shard] = member
		}
	}
	require.Equal(t, p.Shards, total)
	require.Equal(t, -1, slices.Index(owners, ""), "a shard has no owner")
	require.LessOrEqual(t, slices.Max(counts)-slices.Min(counts), 1)
	return owners
}

func TestAJoinOrALeaveMovesOnlyThatMembersShare(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		members := []string{"first"}
		p := plan{Shards: rapid.OneOf(rapid.IntRange(1, 12), rapid.IntRange(1, 1100)).Draw(t, "shards")}.spreadOver(members)
		for step := range rapid.IntRange(1, 60).Draw(t, "steps") {
			before, crowd := ownersOf(t, p, members), len(members)
			changed := fmt.Sprint(rapid.IntRange(0, 99).Draw(t, "name"), "-", step)
			if crowd > 1 && rapid.IntRange(0, 2).Draw(t, "kind") == 0 {
				i := rapid.IntRange(0, crowd-1).Draw(t, "leaver")
				changed = members[i]
				members = slices.Delete(members, i, i+1)
			} else {
				members, crowd = append(members, changed), crowd+1
			}
			p = p.spreadOver(members)
			moved := 0
			for shard, owner := range ownersOf(t, p, members) {
				if owner != before[shard] {
					moved++
					require.Contains(t, []string{owner, before[shard]}, changed, "shard %d moved between bystanders", shard)
				}
			}
			require.LessOrEqual(t, moved, (p.Shards+crowd-1)/crowd)
		}
	})
}

func TestAnyChangeOfMembersGivesAnEvenPlanThatThenStays(t *testing.T) {
	names := rapid.SliceOfNDistinct(rapid.StringMatching("[a-e][a-e]"), 1, 20, rapid.ID)
	rapid.Check(t, func(t *rapid.T) {
		before := plan{Shards: rapid.IntRange(1, 200).Draw(t, "shards")}.spreadOver(names.Draw(t, "before"))
		published := before.encode()
		members := names.Draw(t, "after")
		after := before.spreadOver(members)
		ownersOf(t, after, members)
		require.Equal(t, published, before.encode(), "the old plan was changed")

		decoded, err := decodePlan(after.encode())
		require.NoError(t, err)
		require.Equal(t, after, decoded.spreadOver(rapid.Permutation(members).Draw(t, "order")))
	})
}

func TestTheLargestPlanFitsANode(t *testing.T) {
	members := make([]string, MaxInstances+100)
	for i := range members {
		members[i] = rand.Text() // as package group names them
	}
	p := plan{Shards: MaxShards}.spreadOver(members)
	require.Len(t, p.Owners, MaxInstances)
	require.LessOrEqual(t, len(p.encode()), 256<<10)
}

func TestDataThatIsNoPlanIsRefused(t *testing.T) {
	for _, data := range []string{
		``, `web-1:8080`, `{}`, `{"shards":-1}`, `{"shards":99999999999}`,
		`{"shards":2,"owners":{"a":[2]}}`, `{"shards":2,"owners":{"a":[-1]}}`, `{"shards":2,"owners":{"a":[0],"b":[0]}}`,
	} {
		_, err := decodePlan([]byte(data))
		require.Error(t, err, data)
	}
}
