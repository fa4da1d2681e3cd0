package memory

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/wire"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
)

type tree struct {
	nodes map[string]*node
	zxid  int64
}

type node struct {
	wire.Stat // but for what stat works out
	data      []byte
	acl       []wire.ACL
	children  map[string]bool
	creates   int32 // of children, ever: the next sequence number
	container bool
}

func (n *node) stat() wire.Stat {
	stat := n.Stat
	stat.DataLength, stat.NumChildren = int32(len(n.data)), int32(len(n.children))
	stat.Cversion = 2*n.creates - stat.NumChildren
	return stat
}

func (n *node) list() []string { return slices.Collect(maps.Keys(n.children)) }

func newTree(sequences map[string]int32) *tree {
	t := &tree{nodes: map[string]*node{}}
	t.seed("/zookeeper/config")
	t.seed("/zookeeper/quota")
	for path, next := range sequences {
		t.seed(path).creates = next
	}
	return t
}

// seed returns the node at path, which it adds with its ancestors if need be.
func (t *tree) seed(path string) *node {
	if t.nodes[path] == nil {
		t.nodes[path] = &node{acl: openToAll, children: map[string]bool{}}
		if path != "/" {
			t.seed(zpath.Parent(path)).children[zpath.Base(path)] = true
		}
	}
	return t.nodes[path]
}

func (t *tree) where(is func(*node) bool) (paths []string) {
	for path, n := range t.nodes {
		if is(n) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (t *tree) ownedBy(session int64) []string {
	return t.where(func(n *node) bool { return n.EphemeralOwner == session })
}

func (t *tree) reapable() []string {
	return t.where(func(n *node) bool { return n.container && n.creates > 0 && len(n.children) == 0 })
}

func (t *tree) String() string {
	var text strings.Builder
	for _, path := range slices.Sorted(maps.Keys(t.nodes)) {
		fmt.Fprintf(&text, "%s (session %d) %.80q\n", path, t.nodes[path].EphemeralOwner, t.nodes[path].data)
	}
	return text.String()
}

// transaction changes the tree at once, and can be rolled back until its events are fired.
type transaction struct {
	*tree
	now    int64
	undo   []func()
	events []event
}

// begin takes the next zxid, as a write that fails does too.
func (t *tree) begin() *transaction {
	t.zxid++
	return &transaction{tree: t, now: time.Now().UnixMilli()}
}

func (t *transaction) rollBack() {
	for _, undo := range slices.Backward(t.undo) {
		undo()
	}
	t.events = nil
}

// edit returns the node at path, to be changed.
func (t *transaction) edit(path string) *node {
	n := t.nodes[path]
	before := *n
	t.undo = append(t.undo, func() { *n = before })
	return n
}

func (t *transaction) add(path string, n *node) {
	n.Czxid, n.Mzxid, n.Pzxid, n.Ctime, n.Mtime, n.children = t.zxid, t.zxid, t.zxid, t.now, t.now, map[string]bool{}
	t.put(path, n, wire.NodeCreated)
	parent := t.edit(zpath.Parent(path))
	parent.creates = max(parent.creates, parent.creates+1) // the counter sticks at its top
}

func (t *transaction) remove(path string) { t.put(path, nil, wire.NodeDeleted) }

func (t *transaction) put(path string, n *node, what wire.EventType) {
	parent, before := t.edit(zpath.Parent(path)), t.nodes[path]
	link := func(n *node) {
		if n == nil {
			delete(t.nodes, path)
			delete(parent.children, zpath.Base(path))
		} else {
			t.nodes[path], parent.children[zpath.Base(path)] = n, true
		}
	}
	link(n)
	parent.Pzxid = t.zxid
	t.undo = append(t.undo, func() { link(before) })
	t.events = append(t.events, event{what, path}, event{wire.ChildrenChanged, zpath.Parent(path)})
}
