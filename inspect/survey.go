package inspect

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/internal/tick"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
)

// survey works out what a path is used for. For a plain lock it takes one listing.
func (r *reader) survey(path string) (l layout, err error) {
	children, err := r.children(path)
	if err != nil {
		return l, err
	}
	if len(children) == 0 {
		return r.surveyLeaf(path)
	}
	if slices.ContainsFunc(children, isPermit) { // asked for PATH/leases itself
		return layout{permits: order.Permits(children)}, nil
	}
	if slices.Contains(children, order.SemaphorePermits) {
		l, err = r.surveySemaphore(path, children)
		if err != nil || len(l.permits) > 0 {
			return l, err
		}
	}
	l, err = r.surveyMembers(path, children)
	if err != nil || len(l.members) > 0 {
		return l, err
	}
	l.contenders, l.others, err = r.contenders(path, children)
	if err != nil {
		return l, err
	}
	err = cmp.Or(r.surveyGroup(path, &l), r.surveyShards(path, &l))
	if err != nil {
		return l, err
	}
	if slices.Contains(l.others, order.OnceClaim) {
		data, _, err := r.get(zpath.Join(path, order.OnceClaim))
		l.claim = isClaim(data) // else it is just a child of that name
		return l, ignore(err, zkconn.ErrNoNode, errs.ErrPermission)
	}
	return l, nil
}

// surveyLeaf finds an ephemeral node, or a barrier: a persistent one with our owner's record.
func (r *reader) surveyLeaf(path string) (l layout, err error) {
	data, stat, err := r.get(path)
	if stat.Session != 0 || order.Decode(data).Ours && !isClaim(data) {
		l.setBy = new(ownerOf(data, stat))
	}
	return l, ignore(err, zkconn.ErrNoNode)
}

func isClaim(data []byte) bool {
	_, err := tick.Decode(data)
	return err == nil
}

// contenders applies the reading rule. Names without a marker cost a read each,
// and every lock named by a ten-digit id is one, so those are read side by side.
func (r *reader) contenders(path string, children []string) (q order.Queue, others []string, err error) {
	var doubtful []string
	for _, name := range children {
		if c, numbered := order.Parse(name); !numbered {
			others = append(others, name)
		} else if c.Marker == "" {
			doubtful = append(doubtful, name)
		}
	}
	verdicts, err := gather(r.ctx, doubtful, func(name string) (order.Queue, error) {
		return queue.Contenders(r.ctx, r.conn, strings.TrimSuffix(path, "/"), []string{name})
	})
	if err != nil {
		return nil, nil, err
	}
	counts := map[string]bool{}
	for i, name := range doubtful {
		counts[name] = len(verdicts[i]) > 0
		if !counts[name] {
			others = append(others, name)
		}
	}
	q, err = order.Of(children, func(c order.Contender) (bool, error) { return counts[c.Name], nil })
	if err != nil {
		return nil, nil, err
	}
	return q, others, r.renumber(path, q)
}

// renumber orders by creation the nodes that came after the path's counter ran out, as their numbers repeat.
func (r *reader) renumber(path string, q order.Queue) error {
	first := slices.IndexFunc(q, func(c order.Contender) bool { return c.Seq >= math.MaxInt32 && c.Marker != "" })
	if first < 0 {
		return nil
	}
	late, err := gather(r.ctx, q[first:], func(c order.Contender) (order.Contender, error) {
		stat, _, err := r.conn.Stat(r.ctx, zpath.Join(path, c.Name))
		if stat.Czxid != 0 {
			c.Seq = math.MaxInt32 + stat.Czxid
		}
		return c, ignore(err, errs.ErrPermission)
	})
	slices.SortStableFunc(late, func(a, b order.Contender) int { return cmp.Compare(a.Seq, b.Seq) })
	copy(q[first:], late)
	return err
}

// queueAt reads the lock at path/below, and names its nodes relative to path.
func (r *reader) queueAt(path, below string) (order.Queue, error) {
	children, err := r.children(zpath.Join(path, below))
	if err != nil {
		return nil, err
	}
	q, _, err := r.contenders(zpath.Join(path, below), children)
	for i := range q {
		q[i].Name = below + "/" + q[i].Name
	}
	return q, err
}

func isGroupMember(name string) bool { return strings.HasSuffix(name, ".member") }

// surveyGroup takes a group's members out of l.others.
func (r *reader) surveyGroup(path string, l *layout) error {
	first := slices.IndexFunc(l.others, isGroupMember)
	if first < 0 {
		return nil
	}
	// A lock may have such a name too.
	sample, exists, err := r.conn.Stat(r.ctx, zpath.Join(path, l.others[first]))
	if ignore(err, errs.ErrPermission) != nil || exists && sample.Session == 0 {
		return err
	}
	l.group = groupMembers(l.others)
	l.others = slices.DeleteFunc(l.others, isGroupMember)
	return nil
}

func groupMembers(children []string) []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(children)), func(name string) bool { return !isGroupMember(name) })
}

func (r *reader) surveySemaphore(path string, children []string) (l layout, err error) {
	permits, err := r.children(zpath.Join(path, order.SemaphorePermits))
	if err != nil || !slices.ContainsFunc(permits, isPermit) {
		return l, ignore(err, errs.ErrPermission)
	}
	for _, name := range order.Permits(permits) {
		l.permits = append(l.permits, order.SemaphorePermits+"/"+name)
	}
	l.others = slices.DeleteFunc(slices.Clone(children), func(name string) bool {
		return name == order.SemaphorePermits || name == order.SemaphoreGate
	})
	if !slices.Contains(children, order.SemaphoreGate) {
		return l, nil
	}
	l.contenders, err = r.queueAt(path, order.SemaphoreGate)
	return l, err
}

// surveyMembers finds a double barrier: all children but "ready" are ephemeral UUIDs.
func (r *reader) surveyMembers(path string, children []string) (l layout, err error) {
	if slices.ContainsFunc(children, func(name string) bool { return name != order.BarrierReady && !order.IsMember(name) }) {
		return l, nil
	}
	// Locks are often named by UUIDs too, so try one before reading them all.
	sample, exists, err := r.conn.Stat(r.ctx, zpath.Join(path, slices.Min(children)))
	if err != nil || exists && sample.Session == 0 {
		return l, ignore(err, errs.ErrPermission)
	}
	stats, err := gather(r.ctx, children, func(name string) (zkconn.Stat, error) {
		stat, _, err := r.conn.Stat(r.ctx, zpath.Join(path, name))
		return stat, err
	})
	if err != nil {
		return l, err
	}
	created := map[string]int64{}
	var ready zkconn.Stat
	for i, name := range children {
		created[name] = stats[i].Czxid
		if name == order.BarrierReady {
			ready = stats[i]
		} else if stats[i].Session != 0 {
			l.members = append(l.members, name)
		}
	}
	slices.SortFunc(l.members, func(a, b string) int { return cmp.Or(cmp.Compare(created[a], created[b]), cmp.Compare(a, b)) })
	l.open = len(l.members) > 0 && order.IsInside(created[l.members[0]], ready.Mzxid)
	return l, nil
}

// ignore returns nil for an error that is one of the expected.
func ignore(err error, expected ...error) error {
	if slices.ContainsFunc(expected, func(target error) bool { return errors.Is(err, target) }) {
		return nil
	}
	return err
}
