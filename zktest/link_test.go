package zktest_test

import (
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/zktest"
)

// A linked is a client behind a link, and a witness connected directly.
type linked struct {
	*zktest.Link
	conn, witness *zk.Conn
}

func TestLink(t *testing.T) {
	e := zktest.Start(t)
	for name, test := range map[string]func(*testing.T, linked){
		"Reset":               testReset,
		"Refuse":              testRefuse,
		"Drop":                testDrop,
		"DropOutlastsSession": testDropOutlastsSession,
		"Delay":               testDelay,
		"Expire":              testExpire,
		"ExpireInTheDark":     testExpireInTheDark,
		"LoseReply":           testLoseReply,
		"LoseRepliesInOrder":  testLoseRepliesInOrder,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			link := e.Link()
			t.Cleanup(link.Close)
			require.Nil(t, link.Server())
			require.Error(t, link.Expire(), "there is no session yet")
			test(t, linked{link, connect(t, link.ConnectString(), soon, nil), connect(t, e.ConnectString(), soon, nil)})
		})
	}
}

func testReset(t *testing.T, l linked) {
	create(t, l.conn, "/reset", zk.FlagEphemeral)
	l.Delay(time.Hour)
	answer := ask(l.conn)
	requireSilence(t, answer)
	l.Delay(0)
	l.Reset()
	require.ErrorIs(t, receive(t, answer), zk.ErrConnectionClosed)
	awaitExists(t, l.conn, "/reset", true)
}

func testRefuse(t *testing.T, l linked) {
	create(t, l.conn, "/refuse", zk.FlagEphemeral)
	l.Refuse()
	_, err := net.Dial("tcp", l.ConnectString())
	require.Error(t, err)
	require.Eventually(t, func() bool { return l.Server() == nil }, soon, poll)
	l.Heal()
	awaitExists(t, l.conn, "/refuse", true)
	require.NotNil(t, l.Server())
}

func testDrop(t *testing.T, l linked) {
	l.Drop()
	created := make(chan error, 1)
	go func() {
		_, err := l.conn.Create("/drop", nil, 0, open)
		created <- err
	}()
	newcomer := say(t, l.ConnectString(), "ruok")
	requireSilence(t, created)
	require.Empty(t, newcomer)
	require.False(t, exists(t, l.witness, "/drop"))

	l.Heal()
	require.NoError(t, receive(t, created))
	require.Empty(t, receive(t, newcomer), "a connection begun in the dark reaches no server")
	require.Equal(t, "imok", receive(t, say(t, l.ConnectString(), "ruok")))
}

func testDropOutlastsSession(t *testing.T, l linked) {
	create(t, connect(t, l.ConnectString(), 2*time.Second, nil), "/timeout", zk.FlagEphemeral)
	start := time.Now()
	l.Drop()
	awaitExists(t, l.witness, "/timeout", false)
	require.Less(t, time.Since(start), soon/2, "the server granted the short timeout")
	l.Heal()
}

func testDelay(t *testing.T, l linked) {
	const delay, requests = 200 * time.Millisecond, 50
	l.Delay(delay)
	start := time.Now()
	var answers []<-chan error
	for range requests {
		answers = append(answers, ask(l.conn))
		time.Sleep(time.Millisecond) // so that replies travel apart
	}
	require.NoError(t, receive(t, answers[0]))
	require.GreaterOrEqual(t, time.Since(start), delay)
	for _, answer := range answers[1:] {
		require.NoError(t, receive(t, answer))
	}
	require.Less(t, time.Since(start), requests*delay/4, "the delays overlap")
}

func testExpire(t *testing.T, l linked) {
	for range 10 {
		old := l.conn.SessionID()
		create(t, l.conn, "/expire", zk.FlagEphemeral)
		require.NoError(t, l.Expire())
		require.False(t, exists(t, l.witness, "/expire"))
		awaitExists(t, l.conn, "/expire", false)
		require.NotEqual(t, old, l.conn.SessionID())
	}
}

func testExpireInTheDark(t *testing.T, l linked) {
	create(t, l.conn, "/dark", zk.FlagEphemeral)
	_, _, watch, err := l.conn.ExistsW("/never")
	require.NoError(t, err)
	l.Drop()
	require.NoError(t, l.Expire())
	require.False(t, exists(t, l.witness, "/dark"))
	requireSilence(t, watch)
	require.Equal(t, zk.StateHasSession, l.conn.State(), "the server's hang-up is hidden too")
	l.Heal()
	require.ErrorIs(t, receive(t, watch).Err, zk.ErrSessionExpired)
}

func testLoseReply(t *testing.T, l linked) {
	check := &zk.CheckVersionRequest{Path: "/", Version: -1}
	multi := func(ops ...any) error {
		_, err := l.conn.Multi(append([]any{check}, ops...)...)
		return err
	}
	// The data of a part comes before the next part, which must still be found.
	padding := &zk.SetDataRequest{Path: create(t, l.conn, "/padding", 0), Data: make([]byte, 100<<10), Version: -1}
	const path, absent = "/lose", -1
	for i, step := range []struct {
		kind    zktest.Request
		send    func() error
		version int32
	}{
		{zktest.Create, func() error { _, err := l.conn.Create(path, nil, 0, open); return err }, 0},
		{zktest.SetData, func() error { _, err := l.conn.Set(path, nil, -1); return err }, 1},
		{zktest.List, func() error { _, _, err := l.conn.Children(path); return err }, 1},
		{zktest.Delete, func() error { return l.conn.Delete(path, -1) }, absent},
		{zktest.Create, func() error { return multi(padding, &zk.CreateRequest{Path: path, Acl: open}) }, 0},
		{zktest.SetData, func() error { return multi(&zk.SetDataRequest{Path: path, Version: -1}) }, 1},
		{zktest.Delete, func() error {
			return multi(&zk.CreateRequest{Path: "/sibling", Acl: open}, &zk.DeleteRequest{Path: path, Version: -1})
		}, absent},
		{zktest.Create, func() error { _, err := l.conn.CreateContainer(path, nil, zk.FlagContainer, open); return err }, 0},
	} {
		which := fmt.Sprint("step ", i)
		lost := l.LoseReply(step.kind)
		require.NoError(t, multi(), which)
		require.ErrorIs(t, step.send(), zk.ErrConnectionClosed, which)
		receive(t, lost)
		found, stat, err := l.witness.Exists(path)
		require.NoError(t, err)
		if !found {
			stat.Version = absent
		}
		require.Equal(t, step.version, stat.Version, which)
		awaitExists(t, l.conn, "/", true)
	}
}

func testLoseRepliesInOrder(t *testing.T, l linked) {
	list := func() error { _, _, err := l.conn.Children("/"); return err }
	first, second := l.LoseReply(zktest.Create), l.LoseReply(zktest.List)
	require.NoError(t, list(), "it is the create's turn")

	_, err := l.conn.Create("/order", nil, 0, open)
	require.ErrorIs(t, err, zk.ErrConnectionClosed)
	receive(t, first)
	requireSilence(t, second)

	awaitExists(t, l.conn, "/order", true)
	require.ErrorIs(t, list(), zk.ErrConnectionClosed)
	receive(t, second)

	awaitExists(t, l.conn, "/order", true)
	require.NoError(t, list())
}
