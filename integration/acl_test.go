package integration

import (
	"context"
	"fmt"
	"path"
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

const password = "correct-horse"

var withAnna = session.WithDigestAuth("anna", password)

// requireProtected requires that the witness, a stranger, cannot break a hold or jump its queue.
func (s *scene) requireProtected(h *recipes.Hold) {
	s.t.Helper()
	require.NotNil(s.t, s.stat(h.Node()))
	require.ErrorIs(s.t, s.witness.Delete(h.Node(), -1), zk.ErrNoAuth)
	_, err := s.witness.Set(h.Node(), nil, -1)
	require.ErrorIs(s.t, err, zk.ErrNoAuth)
	_, err = s.witness.Create(path.Dir(h.Node())+"/lock-0000000000", nil, zk.FlagEphemeral, zk.WorldACL(zk.PermAll))
	require.ErrorIs(s.t, err, zk.ErrNoAuth)
}

func TestDigestProtectsNodesThroughAReconnectAndAnExpiry(t *testing.T) {
	s := begin(t)
	s.client(withAnna).throughFaults(s.requireProtected)
	s.awaitNothingLeft()
}

func TestAuthenticatedHoldAndWaitSurviveAReconnect(t *testing.T) {
	s := begin(t)
	private := session.WithACL(session.CreatorACL(session.PermAll))
	d := &duel{s, allRecipes[0], s.client(withAnna, private), s.client(withAnna, private)}
	require.NoError(t, s.witness.AddAuth("digest", []byte("anna:"+password)))
	holder, waiter := d.contend(s.ctx)
	s.awaitWatchers(s.nodes()[0], d.a, d.b)
	d.a.reset()
	d.b.reset()
	d.handOver(holder, waiter)
}

// It runs by itself, since it counts the server's requests.
func TestReconnectsDoNotPileUpCredentials(t *testing.T) {
	s := beginOn(t, ensemble)
	server := ensemble.Servers()[0]
	a := s.clientVia(ensemble.Link(server), withAnna, session.WithTimeout(quiet))
	const reconnects = 30
	for range reconnects {
		a.reset()
	}
	before := s.stats(server).Requests
	a.reset()
	require.Less(t, s.stats(server).Requests-before, reconnects/2)
}

func TestRefusalUnderAnothersPathNamesThatPathAndTheCure(t *testing.T) {
	s := begin(t)
	billing, search := s.client(session.WithDigestAuth("billing", password)), s.client(session.WithDigestAuth("search", password))
	h := s.hold(billing.mutexAt(s.path + "/billing").Lock)
	for _, path := range []string{"/search", "/search/index/7"} {
		err := refusal(s.ctx, t, search.mutexAt(s.path+path).Lock, recipes.ErrPermission)
		require.ErrorContains(t, err, fmt.Sprintf("the ACL of %q", s.path))
		require.ErrorContains(t, err, "WithACL")
	}
	s.unlock(h)
}

func TestStrangersAreRefusedWithNoRetry(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		holder := d.take(d.a)
		for _, stranger := range []*client{d.b, d.client(session.WithDigestAuth("anna", "wrong"))} {
			require.ErrorContains(t, refusal(d.ctx, t, d.call(stranger), recipes.ErrPermission), d.path)
			require.LessOrEqual(t, len(stranger.meter.read().batches), 2*d.held, "more than a try with the path and one without, for each node")
			stranger.requireUndisturbed()
		}
		require.Len(t, d.nodes(), d.held)
		d.finish(holder)
	}, withAnna)
}

func TestACLThatNamesTwoUsersLetsThemShareALock(t *testing.T) {
	s := begin(t)
	both := session.WithACL(
		session.DigestACL(session.PermAll, "anna", password), session.DigestACL(session.PermAll, "ben", "staple"), session.WorldACL(session.PermRead))
	h := s.hold(s.client(withAnna, both).mutex().Lock)
	waiter := s.enqueue(s.client(session.WithDigestAuth("ben", "staple"), both).mutex().Lock)
	s.requireProtected(h)
	s.unlock(h)
	s.unlock(waiter.Succeeds(t))
}

func TestCreatorACLWithoutCredentialsIsRefused(t *testing.T) {
	s := begin(t)
	a := s.client(session.WithACL(session.CreatorACL(session.PermAll)))
	require.ErrorContains(t, refusal(s.ctx, t, a.mutex().Lock, recipes.ErrPermission), "ACL")
	require.Nil(t, s.stat(s.path))
}

func TestRefusedDeleteIsReportedAndRetriedOnceTheACLIsMended(t *testing.T) {
	s := begin(t)
	s.create(s.path, zk.WorldACL(zk.PermAll&^zk.PermDelete)...)
	require.ErrorIs(t, s.hold(s.client(withShort).mutex().Lock).Unlock(), recipes.ErrPermission)
	_, err := s.witness.SetACL(s.path, zk.WorldACL(zk.PermAll), -1)
	require.NoError(t, err)
	s.awaitNodes(0)
}

func TestNoSecretReachesALogAnErrorOrANode(t *testing.T) {
	s := begin(t)
	core, logs := observer.New(zap.DebugLevel)
	a := s.client(withAnna, session.WithLogger(zap.New(core)))
	events := a.Events(s.ctx)
	var said []any
	a.throughFaults(func(h *recipes.Hold) {
		require.NotNil(t, s.stat(h.Node()))
		data, _, err := s.witness.Get(h.Node())
		require.NoError(t, err)
		said = append(said, string(data))
	})
	closed := testkit.Path(t)
	s.create(closed, zk.WorldACL(zk.PermRead)...)
	said = append(said, refusal(s.ctx, t, a.mutexAt(closed).Lock, recipes.ErrPermission))
	a.disconnect()
	said = append(said, a.Health())
	require.NoError(t, a.Close())
	for event := range events {
		said = append(said, event)
	}
	for _, mistake := range []func(context.Context) (*session.Session, error){
		opening("anna:" + password + "@" + ensemble.ConnectString()),
		opening("zk://anna:" + password + "@" + ensemble.ConnectString()),
		opening(ensemble.ConnectString(), session.WithDigestAuth("anna:"+password, "")),
	} {
		said = append(said, refusal(s.ctx, t, mistake, recipes.ErrInvalidArgument))
	}

	for _, entry := range logs.All() {
		said = append(said, entry.Message, entry.ContextMap())
	}
	all := fmt.Sprintf("%+v", said)
	require.Contains(t, all, "session reconnecting")
	require.NotContains(t, all, password)
	require.NotContains(t, all, session.DigestACL(0, "anna", password).ID)
}
