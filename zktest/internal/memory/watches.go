package memory

import (
	"maps"

	"github.com/zkrecipes/zkrecipes/internal/wire"
)

// watches has the connections that watch each node, or its children.
type watches map[watchKey]map[*conn]bool

type watchKey struct {
	path     string
	children bool
}

type event struct {
	what wire.EventType
	path string
}

func (e event) tell(c *conn) { c.send(wire.Event(e.what, e.path).Frame()) }

func (ws watches) add(c *conn, key watchKey) {
	if ws[key] == nil {
		ws[key] = map[*conn]bool{}
	}
	ws[key][c] = true
}

func (ws watches) drop(c *conn, key watchKey) (had bool) {
	had = ws[key][c]
	delete(ws[key], c)
	if len(ws[key]) == 0 {
		delete(ws, key)
	}
	return had
}

// remove answers removeWatches, whose types are 1 for children, 2 for data and 3 for both.
func (ws watches) remove(c *conn, path string, types int32) wire.Code {
	children := types&1 != 0 && ws.drop(c, watchKey{path, true})
	data := types&2 != 0 && ws.drop(c, watchKey{path, false})
	if children || data {
		return wire.OK
	}
	return wire.NoWatcher
}

func (ws watches) forget(c *conn) {
	for key := range ws {
		ws.drop(c, key)
	}
}

func (ws watches) count() (n int) {
	for _, conns := range ws {
		n += len(conns)
	}
	return n
}

// fire spends the watches that events concern. A deletion spends both kinds, and is told once.
func (ws watches) fire(events []event) {
	for _, e := range events {
		told := map[*conn]bool{}
		for _, children := range []bool{false, true} {
			if key := (watchKey{e.path, children}); e.what == wire.NodeDeleted || children == (e.what == wire.ChildrenChanged) {
				maps.Copy(told, ws[key])
				delete(ws, key)
			}
		}
		for c := range told {
			e.tell(c)
		}
	}
}

// restore answers setWatches: a watch fires at once if its node has changed after transaction seen.
func (s *Server) restore(c *conn, seen int64, watched wire.Watches) {
	set := func(paths []string, what wire.EventType, changed func(*node) bool) {
		for _, path := range paths {
			switch n := s.tree.nodes[path]; {
			case n == nil && what != wire.NodeCreated:
				event{wire.NodeDeleted, path}.tell(c)
			case n != nil && changed(n):
				event{what, path}.tell(c)
			default:
				s.watches.add(c, watchKey{path, what == wire.ChildrenChanged})
			}
		}
	}
	set(watched.Data, wire.DataChanged, func(n *node) bool { return n.Mzxid > seen })
	set(watched.Missing, wire.NodeCreated, func(*node) bool { return true })
	set(watched.Children, wire.ChildrenChanged, func(n *node) bool { return n.Pzxid > seen })
}
