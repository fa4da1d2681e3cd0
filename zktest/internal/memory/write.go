package memory

import (
	"fmt"
	"strings"

	"github.com/zkrecipes/zkrecipes/internal/wire"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
)

// commit answers a request that makes one change.
func (s *Server) commit(c *conn, change wire.Change) (wire.Record, wire.Code) {
	txn := s.tree.begin()
	result, code := txn.apply(c, change)
	s.watches.fire(txn.events)
	return result, code
}

// multi makes all the changes or none. A failure shows in the body alone.
func (s *Server) multi(c *conn, changes []wire.Change) (body wire.Record) {
	txn := s.tree.begin()
	for i, change := range changes {
		answeredAs := change.Op
		switch {
		case change.Flags == wire.FlagContainer: // here the flag decides, and outside a Multi the op does
			change.Op, answeredAs = wire.OpCreateContainer, wire.OpCreate2
		case change.Op == wire.OpCreate2, change.Op == wire.OpCreateContainer:
			change.Op, answeredAs = wire.OpCreate, wire.OpCreate
		}
		result, code := txn.apply(c, change)
		if code != wire.OK {
			txn.rollBack()
			return failure(len(changes), i, code)
		}
		body = append(body.Part(answeredAs), result...)
	}
	s.watches.fire(txn.events)
	return body.EndParts()
}

func failure(parts, failed int, code wire.Code) (body wire.Record) {
	for range failed {
		body = body.FailedPart(wire.OK)
	}
	body = body.FailedPart(code)
	for range parts - failed - 1 {
		body = body.FailedPart(wire.RolledBack)
	}
	return body.EndParts()
}

// apply makes its checks in the server's order, and changes nothing unless they all pass.
func (t *transaction) apply(c *conn, change wire.Change) (wire.Record, wire.Code) {
	if !strings.HasPrefix(change.Path, "/") {
		return nil, wire.BadArguments
	}
	switch change.Op {
	case wire.OpCheck:
		return nil, t.check(c, change, permRead)
	case wire.OpDelete:
		return nil, t.delete(c, change)
	case wire.OpSetData:
		return t.setData(c, change)
	case wire.OpSetACL:
		return t.setACL(c, change)
	}
	return t.create(c, change)
}

func (t *transaction) create(c *conn, change wire.Change) (wire.Record, wire.Code) {
	if change.Op == wire.OpCreateTTL || change.Flags > wire.FlagContainer {
		return nil, wire.Unimplemented
	}
	acl, valid := c.resolve(change.ACL)
	if !valid {
		return nil, wire.InvalidACL
	}
	path := change.Path
	parent, code := t.open(c, zpath.Parent(path), permCreate)
	if code != wire.OK {
		return nil, code
	}
	if change.Flags&wire.FlagSequential != 0 {
		path = fmt.Sprintf("%s%010d", path, parent.creates)
	}
	switch {
	case t.nodes[path] != nil:
		return nil, wire.NodeExists
	case zpath.ServerFault(path) != "":
		return nil, wire.BadArguments
	case parent.EphemeralOwner != 0:
		return nil, wire.NoChildrenForEphemerals
	}
	n := &node{data: change.Data, acl: acl, container: change.Op == wire.OpCreateContainer}
	if change.Flags&wire.FlagEphemeral != 0 {
		n.EphemeralOwner = c.session.ID
	}
	t.add(path, n)
	if change.Op == wire.OpCreate {
		return wire.Record{}.Text(path), wire.OK
	}
	return wire.Record{}.Text(path).Stat(n.stat()), wire.OK
}

func (t *transaction) delete(c *conn, change wire.Change) wire.Code {
	if change.Path == "/" || change.Path == "/zookeeper" {
		return wire.BadArguments
	}
	if _, code := t.open(c, zpath.Parent(change.Path), permDelete); code != wire.OK {
		return code
	}
	switch n := t.nodes[change.Path]; {
	case n == nil:
		return wire.NoNode
	case !matches(change.Version, n.Version):
		return wire.BadVersion
	case len(n.children) > 0:
		return wire.NotEmpty
	}
	t.remove(change.Path)
	return wire.OK
}

func (t *transaction) check(c *conn, change wire.Change, perm int32) wire.Code {
	n, code := t.open(c, change.Path, perm)
	if code == wire.OK && !matches(change.Version, n.Version) {
		return wire.BadVersion
	}
	return code
}

func (t *transaction) setData(c *conn, change wire.Change) (wire.Record, wire.Code) {
	if code := t.check(c, change, permWrite); code != wire.OK {
		return nil, code
	}
	n := t.edit(change.Path)
	n.data, n.Version, n.Mzxid, n.Mtime = change.Data, n.Version+1, t.zxid, t.now
	t.events = append(t.events, event{wire.DataChanged, change.Path})
	return wire.Record{}.Stat(n.stat()), wire.OK
}

func (t *transaction) setACL(c *conn, change wire.Change) (wire.Record, wire.Code) {
	acl, valid := c.resolve(change.ACL)
	n, code := t.open(c, change.Path, permAdmin)
	switch {
	case !valid:
		return nil, wire.InvalidACL
	case code != wire.OK:
		return nil, code
	case !matches(change.Version, n.Aversion):
		return nil, wire.BadVersion
	}
	n = t.edit(change.Path)
	n.acl, n.Aversion = acl, n.Aversion+1
	return wire.Record{}.Stat(n.stat()), wire.OK
}

func matches(demanded, version int32) bool { return demanded == -1 || demanded == version }
