package order

import (
	"cmp"
	"slices"
	"strings"
)

// Queue is the contenders of one path, first to last.
type Queue []Contender

// None is the index of no contender.
const None = -1

// Ephemeral looks up a node whose name has no known marker. Such a node counts only if
// it is ephemeral, so that a stray one cannot block the lock for ever.
type Ephemeral func(Contender) (bool, error)

func (ephemeral Ephemeral) counts(c Contender) (bool, error) {
	if c.Marker != "" {
		return true, nil
	}
	return ephemeral(c)
}

// blocks is the rule: a writer waits for every lower number, and a reader for every
// lower writer. Equal numbers are two nodes of one downgrading owner.
func (c Contender) blocks(other Contender) bool {
	return c.Seq < other.Seq && (!c.Shared() || !other.Shared())
}

// Standing is where one contender stands among a path's children.
type Standing struct {
	Listed bool
	// Ahead counts the lower numbers, and Behind the higher.
	Ahead, Behind int
	// Blocker is the nearest that it waits for, and has no Name if it holds.
	Blocker Contender
	// Head is the first of those ahead that have a known marker, or else the predecessor. It holds.
	Head Contender
	// Incompatible are those, anywhere in the queue, whose library may not see the contender's marker.
	Incompatible []Contender
}

// StandingOf finds the named contender's standing in one pass, with no sorting: this
// runs at every hand-over.
func StandingOf(name string, children []string, ephemeral Ephemeral) (s Standing, _ error) {
	own, _ := Parse(name)
	for _, child := range children {
		c, numbered := Parse(child)
		s.Listed = s.Listed || child == name
		if c.mayIgnore(own.Marker) {
			s.Incompatible = append(s.Incompatible, c)
		}
		if numbered && c.Seq > own.Seq {
			s.Behind++
		}
		if !numbered || c.Seq >= own.Seq {
			continue
		}
		s.Ahead++
		if c.Marker != "" && (s.Head.Name == "" || c.Seq < s.Head.Seq) {
			s.Head = c
		}
		if !c.blocks(own) || s.Blocker.Name != "" && c.Seq <= s.Blocker.Seq {
			continue
		}
		if counts, err := ephemeral.counts(c); err != nil {
			return s, err
		} else if counts {
			s.Blocker = c
		}
	}
	s.Head = cmp.Or(s.Head, s.Blocker)
	return s, nil
}

// Of puts a path's children in order.
func Of(children []string, ephemeral Ephemeral) (Queue, error) {
	queue := make(Queue, 0, len(children))
	for _, name := range children {
		c, numbered := Parse(name)
		if !numbered {
			continue
		}
		if counts, err := ephemeral.counts(c); err != nil {
			return nil, err
		} else if counts {
			queue = append(queue, c)
		}
	}
	slices.SortFunc(queue, func(a, b Contender) int {
		if a.Seq == b.Seq {
			return strings.Compare(a.Name, b.Name)
		}
		return cmp.Compare(a.Seq, b.Seq)
	})
	return queue, nil
}

// Index returns the place of the named node, or None.
func (q Queue) Index(name string) int {
	return slices.IndexFunc(q, func(c Contender) bool { return c.Name == name })
}

// Blockers gives for each contender the index of the nearest one that it waits
// for, or None if it holds.
func (q Queue) Blockers() []int {
	blockers := make([]int, len(q))
	lower, lowerWriter, writer := None, None, None
	for i, c := range q {
		if i > 0 && q[i-1].Seq < c.Seq {
			lower, lowerWriter = i-1, writer
		}
		if c.Shared() {
			blockers[i] = lowerWriter
		} else {
			blockers[i], writer = lower, i
		}
	}
	return blockers
}

// HoldsUp reports whether anyone waits for the contender at index i.
func (q Queue) HoldsUp(i int) bool {
	return slices.ContainsFunc(q[i+1:], q[i].blocks)
}
