package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

var withSASLAnna = session.WithSASLDigest("anna", password)

// startDemandingSASL starts a server that demands SASL, or of a witness the digest scheme.
func startDemandingSASL(t *testing.T, options ...zktest.Option) *zktest.Ensemble {
	return zktest.Start(t, append(options, zktest.WithRequiredSASL(), zktest.WithRequiredAuth(), zktest.WithSequence("/test", 0))...)
}

// beginAsStranger starts a test on such a server.
func beginAsStranger(t *testing.T, on *zktest.Ensemble) *scene {
	s := beginOn(t, on)
	require.NoError(t, s.witness.AddAuth("digest", []byte("stranger:password")))
	return s
}

// requireSASLHolds requires that option gives identity id on every connection, and shows no secret.
func (s *scene) requireSASLHolds(option session.Option, id string, secrets ...string) {
	core, logs := observer.New(zap.DebugLevel)
	a, b := s.client(option, session.WithLogger(zap.New(core))), s.client(option)
	said := fmt.Sprintf("%+v %#v %+v %#v", option, option, a.Session, a.Session)
	a.throughFaults(func(h *recipes.Hold) {
		s.requireProtected(h)
		require.ElementsMatch(s.t, append(zk.WorldACL(zk.PermRead), zk.ACL{Perms: zk.PermAll, Scheme: "sasl", ID: id}), s.aclOf(h.Node()))
		data, _, err := s.witness.Get(h.Node())
		require.NoError(s.t, err)
		said += string(data)
	})

	h := s.hold(a.mutex().Lock)
	waiter := s.enqueue(b.mutex().Lock)
	a.reset()
	b.reset()
	s.unlock(h)
	s.unlock(waiter.Succeeds(s.t))

	for _, entry := range logs.All() {
		said += fmt.Sprint(entry.Message, entry.ContextMap())
	}
	require.Contains(s.t, said, "session reconnecting")
	for _, secret := range secrets {
		require.NotContains(s.t, said, secret)
	}
}

func TestOnAServerThatDemandsDigestMD5(t *testing.T) {
	t.Parallel()
	// Text that fits ISO 8859-1 is hashed in that, and other text in UTF-8.
	odd := map[string]string{"zoë": "pässword", "安娜": "é", `a "b", \c`: `密码:="\`}
	options := []zktest.Option{zktest.WithTLS(), zktest.WithSASLUser("anna", password)}
	for user, password := range odd {
		options = append(options, zktest.WithSASLUser(user, password))
	}
	e := startDemandingSASL(t, options...)
	secure := session.WithTLS(tlsOf(e))

	t.Run("it holds through a reconnect and an expiry", func(t *testing.T) {
		beginAsStranger(t, e).requireSASLHolds(withSASLAnna, "anna", password)
	})
	t.Run("quotes and other scripts may be in a user or a password", func(t *testing.T) {
		s := beginAsStranger(t, e)
		for user, password := range odd {
			s.client(session.WithSASLDigest(user, password)).requireUndisturbed()
		}
	})
	t.Run("a wrong user or password is named, and not repeated", func(t *testing.T) {
		for _, user := range []string{"anna", "nobody"} {
			err := beginOn(t, e).requireRefusedAtOnce(secure, session.WithSASLDigest(user, password+"!"))
			require.ErrorContains(t, err, "wrong user or password")
			require.NotContains(t, err.Error(), password)
		}
	})
	t.Run("a client without SASL is told how to use it", func(t *testing.T) {
		require.Regexp(t, "demands SASL.*WithSASLDigest.*WithSASL.*--sasl", beginOn(t, e).requireRefusedAtOnce(secure))
	})
}

func TestAServerWithoutSASLIsRefused(t *testing.T) {
	require.ErrorContains(t, begin(t).requireRefusedAtOnce(withSASLAnna), "JAAS")
}

func TestBadSASLOptionsAreRefused(t *testing.T) {
	t.Parallel()
	for _, option := range []session.Option{
		session.WithSASL(nil), session.WithSASLDigest("", password), session.WithSASLDigest("anna", ""), session.WithSASLDigest("anna:"+password, password),
		session.WithSASLDigest(strings.Repeat(password, 100), password), session.WithSASLDigest("anna", password+"\xff"),
	} {
		err := refusal(t.Context(), t, opening(ensemble.ConnectString(), option), recipes.ErrInvalidArgument)
		require.NotContains(t, err.Error(), password)
	}
}

func TestOnlyItsUsersLinkKerberos(t *testing.T) {
	t.Parallel()
	const format = `{{$pkg := .ImportPath}}{{range .Deps}}{{if eq . "github.com/jcmturner/gokrb5/v8/types"}}{{$pkg}} {{end}}{{end}}`
	var public []string
	for _, pkg := range []string{"session/...", "recipes/...", "inspect", "zktest"} {
		public = append(public, module+"/"+pkg)
	}
	linking := goList(t, append([]string{"-test", "-f", format}, public...)...)
	require.NotEmpty(t, linking)
	for _, pkg := range linking {
		require.Contains(t, pkg, "/session/kerberos")
	}
}
