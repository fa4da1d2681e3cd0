package inspect

import (
	"slices"
	"strconv"
	"strings"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
	"github.com/zkrecipes/zkrecipes/recipes/shards"
)

// ShardSet is who has which of a set of shards.
type ShardSet struct {
	// Count is the number of shards, as the oldest member gives it.
	Count int
	// Instances are the members in order of arrival, and then any others with a node at a shard.
	Instances []Instance
	// Unowned are the shards that nobody holds.
	Unowned []int
}

// Instance is one session's part in a set of shards.
type Instance struct {
	Owner
	// Member is false for one that is leaving, or that has locked a shard by other means.
	Member bool
	// Leads is set for the one that deals out the shards.
	Leads bool
	// Owns and Awaits are the shards that it holds and waits for, in order.
	Owns, Awaits []int
}

// The children of a set of shards.
const (
	shardMembers  = "members"
	shardElection = "leader"
	shardLocks    = "shards"
)

// shardLayout is the part of a layout that only a set of shards has.
type shardLayout struct {
	count   int
	members []Entry  // in order of arrival
	leader  int64    // its session
	locks   []layout // in order, with names relative to the set
}

// surveyShards takes the children of a set of shards out of l.others.
func (r *reader) surveyShards(path string, l *layout) error {
	has := func(name string) bool { return slices.Contains(l.others, name) }
	if !has(shardMembers) || !has(shardLocks) && !has(shardElection) {
		return nil
	}
	set, err := r.readShards(path)
	if set == nil || err != nil {
		return ignore(err, errs.ErrPermission) // its parts then show one by one
	}
	l.shards = set
	l.others = slices.DeleteFunc(l.others, func(name string) bool {
		return name == shardMembers || name == shardElection || name == shardLocks
	})
	return nil
}

// readShards returns nil unless the oldest member gives a number of shards.
func (r *reader) readShards(path string) (*shardLayout, error) {
	names, err := r.children(zpath.Join(path, shardMembers))
	if err != nil {
		return nil, err
	}
	var set shardLayout
	set.members, err = r.entries(zpath.Join(path, shardMembers), &layout{group: groupMembers(names)}, map[string]Owner{}, whole)
	if err != nil || len(set.members) == 0 {
		return nil, err
	}
	slices.SortStableFunc(set.members, byArrival)
	set.count, _ = strconv.Atoi(set.members[0].Data) // 0 if it is no number
	if set.count < 1 || set.count > shards.MaxShards {
		return nil, nil
	}
	set.leader, err = r.leaderOfShards(path)
	if err != nil {
		return nil, err
	}
	set.locks, err = r.locksOfShards(path)
	return &set, err
}

func (r *reader) leaderOfShards(path string) (session int64, _ error) {
	candidates, err := r.queueAt(path, shardElection)
	if err != nil {
		return 0, err
	}
	entries, err := r.entries(path, &layout{contenders: candidates}, map[string]Owner{}, front)
	if len(entries) == 0 {
		return 0, err
	}
	return entries[0].Session, nil
}

func (r *reader) locksOfShards(path string) ([]layout, error) {
	names, err := r.children(zpath.Join(path, shardLocks))
	if err != nil {
		return nil, err
	}
	var numbers []int
	for _, name := range names {
		shard, _ := strconv.Atoi(name)
		if shard >= 0 && strconv.Itoa(shard) == name {
			numbers = append(numbers, shard)
		}
	}
	slices.Sort(numbers)
	return gather(r.ctx, numbers, func(shard int) (layout, error) {
		q, err := r.queueAt(path, zpath.Join(shardLocks, strconv.Itoa(shard)))
		return layout{contenders: q}, err
	})
}

// shardOf reads the number in "shards/7/NODE".
func shardOf(node string) (shard int, is bool) {
	number, _, _ := strings.Cut(strings.TrimPrefix(node, shardLocks+"/"), "/")
	shard, err := strconv.Atoi(number)
	return shard, err == nil && number != node
}

func (l *shardLayout) describe(entries []Entry) *ShardSet {
	set := &ShardSet{Count: l.count}
	places := map[int64]int{}
	instanceOf := func(o Owner) *Instance {
		if places[o.Session] == 0 {
			set.Instances = append(set.Instances, Instance{Owner: o, Leads: o.Session == l.leader && l.leader != 0})
			places[o.Session] = len(set.Instances)
		}
		return &set.Instances[places[o.Session]-1]
	}
	for _, m := range l.members {
		instanceOf(m.Owner).Member = true
	}
	owned := map[int]bool{}
	for _, e := range entries {
		shard, is := shardOf(e.Node)
		if !is {
			continue
		}
		instance := instanceOf(e.Owner)
		if waits(e) {
			instance.Awaits = append(instance.Awaits, shard)
		} else {
			instance.Owns, owned[shard] = append(instance.Owns, shard), true
		}
	}
	for shard := range l.count {
		if !owned[shard] {
			set.Unowned = append(set.Unowned, shard)
		}
	}
	return set
}

func (s ShardSet) clone() *ShardSet {
	s.Instances, s.Unowned = slices.Clone(s.Instances), slices.Clone(s.Unowned)
	for i, instance := range s.Instances {
		s.Instances[i].Owns, s.Instances[i].Awaits = slices.Clone(instance.Owns), slices.Clone(instance.Awaits)
	}
	return &s
}
