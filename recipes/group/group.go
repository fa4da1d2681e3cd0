// Package group says which instances of a service are running, and where to find them.
//
// A member is an ephemeral node, so one that crashes is listed for another session timeout. It
// is written with the public packages alone, as a recipe of your own would be.
package group

import (
	"context"
	"crypto/rand"
	"iter"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/znode"
)

// suffix tells members from other children, and keeps a name from ending in digits, as a lock's node does.
const suffix = ".member"

// readsAtOnce bounds the goroutines of Members.
const readsAtOnce = 64

// Info describes a member. Its text comes from whoever made the node.
type Info struct {
	// Name is unique to one call of Join, and stays the same when the member returns.
	Name string
	// ID is from session.WithID.
	ID   string
	Host string
	PID  int
	// Data is from recipes.WithData.
	Data []byte
}

// Group names a group. It has no state of its own, so it is cheap to make and safe for concurrent use.
type Group struct {
	session *session.Session
	node    *znode.Node
	options []recipes.Option
}

// New returns the group at path. It does no I/O, and leaves a bad argument for the first call to
// report. Members are known by session.WithID and [recipes.WithData]. Join also takes
// [recipes.WithMaxWait] and [recipes.WithPersistentParents].
func New(s *session.Session, path string, options ...recipes.Option) *Group {
	return &Group{s, znode.New(s, path), slices.Clone(options)}
}

// Join adds a member, and waits through outages until it is in or ctx ends. ctx bounds only
// that wait. After an expiry or any other loss the member returns by itself, until
// [Member.Leave] or the session's Close.
func (g *Group) Join(ctx context.Context) (*Member, error) {
	record, err := znode.Record(g.session, g.options...)
	if err != nil {
		return nil, err
	}
	m := &Member{name: rand.Text(), timeout: g.session.Timeout, gone: make(chan struct{})}
	m.register = func(ctx context.Context) (*recipes.Hold, error) {
		return g.node.Child(m.name+suffix).Register(ctx, record, g.options...)
	}
	m.hold, err = m.register(ctx)
	if err != nil {
		return nil, err
	}
	// Not from ctx: if that came from a hold, its loss would keep the member out.
	staying, leave := context.WithCancel(context.Background())
	m.leave = leave
	go m.stay(staying, m.hold)
	return m, nil
}

// Members returns the members in order of name. The answer may be out of date as soon as it is given.
func (g *Group) Members(ctx context.Context) ([]Info, error) {
	names, err := g.node.Children(ctx)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, suffix) })
	nodes := make([]znode.Value, len(names))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(readsAtOnce)
	for i, name := range names {
		reads.Go(func() (err error) {
			nodes[i], err = g.node.Child(name).Get(ctx)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return membersAmong(nodes), nil
}

// Watch yields the members as they are, and then after each change. A slow reader skips to the
// latest. It yields [recipes.ErrUnavailable] in a long outage, and goes on. It stops after
// any other error, and without one when ctx ends.
func (g *Group) Watch(ctx context.Context) iter.Seq2[[]Info, error] {
	return func(yield func([]Info, error) bool) {
		for nodes, err := range g.node.WatchChildren(ctx) {
			if !yield(membersAmong(nodes), err) {
				return
			}
		}
	}
}

func membersAmong(nodes []znode.Value) (members []Info) {
	for _, node := range nodes {
		if name, isMember := strings.CutSuffix(path.Base(node.Path), suffix); isMember && node.Exists {
			owner := node.Owner()
			members = append(members, Info{name, owner.ID, owner.Host, owner.PID, owner.Data})
		}
	}
	return members
}
