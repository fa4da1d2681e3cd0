package integration

import (
	"slices"
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/znode"
)

// openInChroot opens a session whose chroot is the test's path.
func (s *scene) openInChroot(options ...session.Option) *session.Session {
	return testkit.Open(s.t, s.on.ConnectString()+s.path, append(options, session.WithTimeout(roomy))...)
}

func TestEachACLHasOneAnchorWhoseNameHasNoSecret(t *testing.T) {
	t.Parallel()
	var firstAnchors []string
	for _, passwords := range [][]string{{"one", "one", "two"}, {"two", "two", "one"}} {
		s := beginOn(t, ensemble)
		s.create(s.sub(0))
		for i, expectedCount := range []int{1, 1, 2} {
			rooted := s.openInChroot(session.WithDigestAuth("user", passwords[i]))
			s.unlock(s.hold(mutex.New(rooted, "/0").Lock))
			anchors := s.listAnchors()
			require.Len(t, anchors, expectedCount)
			if i == 0 {
				firstAnchors = append(firstAnchors, anchors[0])
			}
		}
	}
	require.Equal(t, firstAnchors[0], firstAnchors[1], "the name must not depend on the password")
}

func (s *scene) listAnchors() []string {
	return slices.DeleteFunc(s.witness.Nodes(s.path), func(name string) bool { return !order.IsReserved(name) })
}

func TestAnchorIsHiddenAndOnlyAWriterCreatesIt(t *testing.T) {
	s := begin(t)
	s.create(s.path)
	rooted := s.openInChroot()
	root := znode.New(rooted, "/")
	require.Empty(t, must(s.ctx, t, root.Children))
	require.Empty(t, s.listAnchors())

	require.NoError(t, root.Child("config").Set(s.ctx, nil))
	require.Len(t, s.listAnchors(), 1)
	require.Equal(t, []string{"config"}, must(s.ctx, t, root.Children))
	for children, err := range root.WatchChildren(s.ctx) {
		require.NoError(t, err)
		require.Len(t, children, 1)
		break
	}
	location, err := inspect.Locate(s.ctx, s.client().Session, s.path)
	require.NoError(t, err)
	require.Equal(t, []string{"config"}, location.Children)
}

func TestSessionThatMayNotCreateAnAnchorWarnsOnceAndWorks(t *testing.T) {
	s, log := begin(t), new(journal)
	s.create(s.sub(0))
	_, err := s.witness.SetACL(s.path, zk.WorldACL(zk.PermRead), -1)
	require.NoError(t, err)
	link := s.on.Link()
	t.Cleanup(link.Close)
	a := &client{scene: s, link: link, Session: testkit.Open(t, link.ConnectString()+s.path, log.option(), withAnna)}
	for range 2 {
		s.unlock(s.hold(a.mutexAt("/0").Lock))
		a.expire()
	}
	warnings := log.await(t, "could not create the ACL anchor", 1)
	require.Len(t, warnings, 1)
	require.Contains(t, warnings[0].Error, "not permitted")
}
