package shards

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

// plan says which member should work which shards. It is the data of the leader's node, so
// later versions may add fields but not change these.
type plan struct {
	Shards int `json:"shards"`
	// Owners has the shards of each member that has any. It is empty until the leader has decided.
	Owners map[string][]int `json:"owners,omitempty"`
}

// spreadOver returns the even plan for members that moves the fewest shards. There must be a member.
func (p plan) spreadOver(members []string) plan {
	// Those who have the most get the larger shares, so that they give up the least.
	members = slices.SortedFunc(slices.Values(members), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(p.Owners[b]), len(p.Owners[a])), cmp.Compare(a, b))
	})
	members = members[:min(len(members), p.Shards, MaxInstances)]
	share := func(rank int) int { return (p.Shards + len(members) - 1 - rank) / len(members) }

	kept := make([]bool, p.Shards)
	next := plan{p.Shards, make(map[string][]int, len(members))}
	for rank, member := range members {
		own := p.Owners[member]
		next.Owners[member] = slices.Clone(own[:min(len(own), share(rank))])
		for _, shard := range next.Owners[member] {
			kept[shard] = true
		}
	}
	shard := 0
	for rank, member := range members {
		for ; len(next.Owners[member]) < share(rank); shard++ {
			if !kept[shard] {
				next.Owners[member] = append(next.Owners[member], shard)
			}
		}
	}
	return next
}

func (p plan) encode() []byte {
	data, _ := json.Marshal(p) // strings and numbers cannot fail
	return data
}

// decodePlan refuses data that no leader could have written.
func decodePlan(data []byte) (plan, error) {
	var p plan
	if err := json.Unmarshal(data, &p); err != nil {
		return plan{}, err
	}
	if p.Shards < 1 || p.Shards > MaxShards {
		return plan{}, fmt.Errorf("it has %d shards", p.Shards)
	}
	owned := make([]bool, p.Shards)
	for _, own := range p.Owners {
		for _, shard := range own {
			if shard < 0 || shard >= p.Shards || owned[shard] {
				return plan{}, fmt.Errorf("shard %d is out of range or has two owners", shard)
			}
			owned[shard] = true
		}
	}
	return p, nil
}
