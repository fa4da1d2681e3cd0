package integration

import (
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/barrier"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/recipes/once"
	"github.com/zkrecipes/zkrecipes/session"
)

// serve handles the connections to address, or skips the test if it cannot listen there.
func serve(t *testing.T, address string, handle func(net.Conn)) string {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			handle(client)
		}
	}()
	return listener.Addr().String()
}

// forward puts a server of the ensemble at address too.
func forward(t *testing.T, address string) string {
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // either side hanging up ends both
		_ = to.Close()
	}
	return serve(t, address, func(client net.Conn) {
		if server, err := net.Dial("tcp", ensemble.Servers()[0].Addr()); err == nil {
			go pipe(client, server)
			go pipe(server, client)
		}
	})
}

func TestSomeOtherServiceIsUnavailableAndNotRedialledInALoop(t *testing.T) {
	t.Parallel()
	var dials atomic.Int64
	address := serve(t, "127.0.0.1:0", func(client net.Conn) {
		dials.Add(1)
		_, _ = io.WriteString(client, "HTTP/1.1 400 Bad Request\r\n\r\n")
		_ = client.Close()
	})
	refused(t.Context(), t, opening(address, session.WithTimeout(2*time.Second)), recipes.ErrUnavailable)
	require.Positive(t, dials.Load())
	require.Less(t, dials.Load(), int64(100), "pauses of about T/30 allow far fewer")
}

func TestUntidyConnectStringsWorkAsTheCleanOne(t *testing.T) {
	t.Parallel()
	clean := ensemble.ConnectString()
	for name, connect := range map[string]func(t *testing.T, chroot string) string{
		"spaces":         func(_ *testing.T, chroot string) string { return strings.ReplaceAll(clean, ",", ", ") + chroot },
		"trailing comma": func(_ *testing.T, chroot string) string { return clean + "," + chroot },
		"trailing slash": func(_ *testing.T, chroot string) string { return clean + chroot + "/" },
		// Two dots, so that no name server is asked.
		"unknown name": func(_ *testing.T, chroot string) string { return "no..such.invalid," + clean + chroot },
		"IPv6":         func(t *testing.T, chroot string) string { return forward(t, "[::1]:0") + chroot },
		"no port": func(t *testing.T, chroot string) string {
			return strings.TrimSuffix(forward(t, "127.21.81.1:2181"), ":2181") + chroot
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			h := s.hold(mutex.New(testkit.Open(t, connect(t, s.path)), "/lock").Lock)
			require.Equal(t, []string{s.path + h.Node()}, s.nodes())
			s.unlock(h)
		})
	}
}

func TestBadConnectStringsAndOptionsAreInvalidArguments(t *testing.T) {
	t.Parallel()
	clean := ensemble.ConnectString()
	for _, connect := range []string{"", " , ", "/chroot", "zk://" + clean, clean + "/a/../b", clean + "/a," + clean, clean + "00000", clean + "/app;" + clean[:strings.Index(clean, ",")] + "/app"} {
		refused(t.Context(), t, opening(connect), recipes.ErrInvalidArgument)
	}
	for _, option := range []session.Option{
		session.WithTimeout(0), session.WithTimeout(forever), session.WithID(strings.Repeat("x", 1025)),
		session.WithACL(), session.WithDigestAuth("", "password"), session.WithServerBuffer(1),
	} {
		refused(t.Context(), t, opening(clean, option), recipes.ErrInvalidArgument)
	}
}

func TestMissingChrootIsCreatedWhenNeededAndStays(t *testing.T) {
	s := begin(t)
	chroot := s.path + "/apps/billing"
	rooted := testkit.Open(t, ensemble.ConnectString()+chroot, session.WithTimeout(roomy))
	require.Nil(t, s.stat(s.path))

	outside := s.client().mutexAt(chroot + "/lock")
	inside := s.hold(mutex.New(rooted, "/lock").Lock)
	waiter := s.enqueue(outside.Lock)
	s.unlock(inside)
	h := waiter.Succeeds(t)

	waiter = s.enqueue(mutex.New(rooted, "/lock").Lock)
	s.unlock(h)
	inside = waiter.Succeeds(t)
	s.delete(chroot + inside.Node())
	s.awaitEnd(inside.Context(), recipes.ErrLost)
	s.witness.AwaitNodes(chroot, 1) // the ACL anchor
	s.awaitReaper()
	require.NotNil(t, s.stat(chroot))
}

func TestLastingNodesStayInsideTheChroot(t *testing.T) {
	s := begin(t)
	rooted := testkit.Open(t, ensemble.ConnectString()+s.path)
	require.NoError(t, barrier.New(rooted, "/gate").Set(s.ctx))
	require.NoError(t, once.New(rooted, "/job", forever).Do(s.ctx, succeed))
	require.ElementsMatch(t, append(s.listAnchors(), "gate", "job"), s.witness.Nodes(s.path))
}
