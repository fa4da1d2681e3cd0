package zktest_test

import (
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/internal/wire"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// Two clients, one of them with a digest, send the same random requests to each server.
func TestMemoryAnswersAsARealServerDoes(t *testing.T) {
	const sequences, steps = 40, 250
	noReaper := zktest.WithProperty("znode.container.checkIntervalMs", "3600000")
	genuine, imitation := zktest.Start(t, noReaper), zktest.Start(t, noReaper, zktest.WithRuntime(zktest.Memory))
	var all strings.Builder
	for seed := range uint64(sequences) {
		want, got := newDialogue(t, genuine, seed), newDialogue(t, imitation, seed)
		for step := range steps {
			line := want.step()
			require.Equal(t, line, got.step(), "seed %d, step %d", seed, step)
			all.WriteString(line)
		}
	}
	for _, seen := range []string{
		"code=-8 ", "code=-101 ", "code=-102 ", "code=-103 ", "code=-108 ", "code=-110 ", "code=-111 ", "code=-114 ", "code=-121 ",
		"failed=-2", "event=1", "event=2", "event=3", "event=4", "owner=1", "owner=2",
	} {
		require.Contains(t, all.String(), seen, "the sequences never reach this")
	}
}

func TestMemoryReapsAndExpiresAsARealServerDoes(t *testing.T) {
	for _, runtime := range []zktest.Runtime{zktest.Memory, runtimes()[0]} {
		t.Run(string(runtime), func(t *testing.T) {
			const timeout = 600 * time.Millisecond
			d := newDialogue(t, zktest.Start(t, zktest.WithRuntime(runtime), zktest.WithProperty("znode.container.checkIntervalMs", "100")), 0)
			owner, watcher := &speaker{session: wire.Session{Timeout: int32(timeout.Milliseconds())}}, d.speakers[0]
			d.connect(owner)
			for _, path := range []string{"/never-used", "/used"} {
				d.ask(watcher, wire.Request{Op: wire.OpCreateContainer, Body: creation(nil, path, nil, world, wire.FlagContainer)})
			}
			d.ask(watcher, wire.Watch(wire.OpExists, "/used"))
			silent := time.Now()
			d.ask(owner, wire.Request{Op: wire.OpCreate, Body: creation(nil, "/used/node", nil, world, wire.FlagEphemeral)})

			event, path, err := wire.ParseReply(d.read(watcher)).Event()
			require.NoError(t, err)
			require.Equal(t, "2 /used", fmt.Sprint(event, " ", path))
			require.GreaterOrEqual(t, time.Since(silent), timeout)
			require.Contains(t, d.ask(watcher, wire.Watch(wire.OpExists, "/never-used")), "code=0 ")
			d.connect(owner)
			require.Zero(t, owner.session.ID)
		})
	}
}

// dialogue is one seeded sequence of requests to one server.
type dialogue struct {
	*testing.T
	*rand.Rand
	ensemble *zktest.Ensemble
	root     string
	base     int64 // the zxid before it began
	speakers [2]*speaker
}

// speaker is a bare client.
type speaker struct {
	conn    net.Conn
	session wire.Session
	digest  string
	xid     int32
}

var world = []wire.ACL{{Perms: 31, Scheme: "world", ID: "anyone"}}

func newDialogue(t *testing.T, e *zktest.Ensemble, seed uint64) *dialogue {
	d := &dialogue{T: t, Rand: rand.New(rand.NewPCG(seed, 0)), ensemble: e, root: fmt.Sprint("/", seed)}
	for i, digest := range []string{"", "user:password"} {
		d.speakers[i] = &speaker{session: wire.Session{Timeout: 3_000_000}, digest: digest}
		d.connect(d.speakers[i])
	}
	d.send(d.speakers[0], wire.Request{Op: wire.OpCreate, Body: creation(nil, d.root, nil, world, 0)})
	d.base = wire.ParseReply(d.read(d.speakers[0])).Zxid - 1
	return d
}

func (d *dialogue) connect(s *speaker) {
	conn, err := d.ensemble.Dial(d.Context(), "tcp", d.ensemble.ConnectString())
	require.NoError(d, err)
	d.Cleanup(func() { _ = conn.Close() })
	s.conn = conn
	_, err = conn.Write(s.session.Hello(0))
	require.NoError(d, err)
	s.session, err = wire.ParseWelcome(d.read(s))
	require.NoError(d, err)
	if s.digest != "" {
		d.ask(s, wire.DigestAuth(s.digest))
	}
}

func (d *dialogue) send(s *speaker, request wire.Request) {
	s.xid++
	_, err := s.conn.Write(request.Frame(s.xid))
	require.NoError(d, err)
}

func (d *dialogue) read(s *speaker) []byte {
	require.NoError(d, s.conn.SetReadDeadline(time.Now().Add(soon)))
	frame, err := wire.ReadFrame(s.conn)
	require.NoError(d, err)
	return frame
}

// ask returns the events that come before the reply, and the reply.
func (d *dialogue) ask(s *speaker, request wire.Request) string {
	d.send(s, request)
	var events []string
	for {
		reply := wire.ParseReply(d.read(s))
		if reply.Xid == s.xid {
			return strings.Join(events, "") + d.describe(request.Op, reply)
		}
		event, path, err := reply.Event()
		require.NoError(d, err)
		events = append(events, fmt.Sprintf("event=%d %s\n", event, path))
	}
}

// step makes one random move, and returns all that both clients hear of it.
func (d *dialogue) step() string {
	who := d.IntN(2)
	s, other := d.speakers[who], d.speakers[1-who]
	switch d.IntN(60) {
	case 0: // a session's nodes go in no particular order
		heard := strings.Split(d.ask(s, wire.Request{Op: wire.OpCloseSession})+d.ask(other, wire.Sync()), "\n")
		slices.Sort(heard)
		s.session.ID = 0
		d.connect(s)
		return strings.Join(heard, "\n")
	case 1, 2:
		require.NoError(d, s.conn.Close())
		d.connect(s)
		seen := d.base + d.Int64N(100)
		return d.ask(s, wire.SetWatches(seen, wire.Watches{Data: []string{d.path()}, Missing: []string{d.path()}, Children: []string{d.path()}}))
	}
	request := d.request()
	return fmt.Sprintf("%d asks %d %q\n", who, request.Op, request.Body) + d.ask(s, request) + d.ask(other, wire.Sync())
}

func pick[T any](d *dialogue, from ...T) T { return from[d.IntN(len(from))] }

func (d *dialogue) path() string {
	return d.root + pick(d, "", "/a", "/a", "/b", "/a/a", "/a/b", "/b/a", "/a/a/a", "/a0000000001", "/a/a0000000000")
}

func creation(body wire.Record, path string, data []byte, acl []wire.ACL, flags int32) wire.Record {
	return body.Text(path).Bytes(data).ACLs(acl).Int(flags)
}

func (d *dialogue) request() wire.Request {
	op := pick(d, wire.OpCreate, wire.OpCreate, wire.OpCreate2, wire.OpCreateContainer, wire.OpDelete, wire.OpDelete, wire.OpSetData,
		wire.OpSetACL, wire.OpGetACL, wire.OpExists, wire.OpGetData, wire.OpGetChildren, wire.OpGetChildren2,
		wire.OpRemoveWatches, wire.OpMulti, wire.OpMulti, wire.OpMultiRead)
	var parts []wire.Op
	switch op {
	case wire.OpMulti:
		parts = []wire.Op{wire.OpCreate, wire.OpCreate, wire.OpDelete, wire.OpSetData, wire.OpCheck}
	case wire.OpMultiRead:
		parts = []wire.Op{wire.OpGetData, wire.OpGetChildren}
	default:
		return wire.Request{Op: op, Body: d.arguments(nil, op, d.IntN(4) > 0)}
	}
	var body wire.Record
	for range 1 + d.IntN(3) {
		part := pick(d, parts...)
		body = d.arguments(body.Part(part), part, false)
	}
	return wire.Request{Op: op, Body: body.EndParts()}
}

func (d *dialogue) arguments(body wire.Record, op wire.Op, watch bool) wire.Record {
	// All may read, since releases differ in what they show of an unreadable node.
	owned := []wire.ACL{{Perms: 31, Scheme: "auth"}, {Perms: 1, Scheme: "world", ID: "anyone"}}
	path, data := d.path(), []byte(pick(d, "", "x", "data"))
	acl, version := pick(d, world, world, world, world, world, owned), pick[int32](d, -1, -1, 0, 1)
	switch op {
	case wire.OpCreateContainer:
		return creation(body, path, data, acl, wire.FlagContainer)
	case wire.OpCreate, wire.OpCreate2:
		return creation(body, path+pick(d, "", "", "", "", "", "", "", "", "/", "\x01"), data, acl, pick[int32](d, 0, 0, 0, 1, 2, 3, 4))
	case wire.OpSetData:
		return body.Text(path).Bytes(data).Int(version)
	case wire.OpSetACL:
		return body.Text(path).ACLs(acl).Int(version)
	case wire.OpDelete, wire.OpCheck:
		return body.Text(d.root + "/a" + pick(d, "", "/a", "/b", "0000000001")).Int(version)
	case wire.OpRemoveWatches:
		return body.Text(path).Int(1 + d.Int32N(3))
	case wire.OpGetACL:
		return body.Text(path)
	}
	return body.Text(path).Bool(watch)
}

// describe leaves out only what must differ: times, session ids and where the zxids start.
func (d *dialogue) describe(op wire.Op, reply wire.Reply) string {
	text, body := fmt.Sprintf("code=%d zxid=%d ", reply.Code, reply.Zxid-d.base), wire.NewReader(reply.Body)
	switch {
	case reply.Code != wire.OK:
	case op != wire.OpMulti && op != wire.OpMultiRead:
		text += d.result(op, body)
	default:
		for len(reply.Body) > 0 {
			part := body.Part()
			if part != -1 {
				text += fmt.Sprint(" part=", part, " ", d.result(part, body))
				continue
			}
			code := body.Int()
			if body.Short() { // that was the end mark
				break
			}
			text += fmt.Sprint(" failed=", code)
		}
	}
	return text + "\n"
}

func (d *dialogue) result(op wire.Op, body *wire.Reader) (text string) {
	switch op {
	case wire.OpCreate, wire.OpSync:
		return body.Text()
	case wire.OpGetChildren:
		return fmt.Sprint(slices.Sorted(slices.Values(body.Texts())))
	case wire.OpGetChildren2:
		text = d.result(wire.OpGetChildren, body)
	case wire.OpCreate2, wire.OpCreateContainer, wire.OpGetData:
		text = body.Text()
	case wire.OpGetACL: // a real server hides a digest from those who are not its administrators
		for _, acl := range body.ACLs() {
			user, _, _ := strings.Cut(acl.ID, ":")
			text += fmt.Sprint(acl.Perms, acl.Scheme, user)
		}
	case wire.OpExists, wire.OpSetData, wire.OpSetACL:
	default:
		return ""
	}
	stat := body.Stat()
	owner := 1 + slices.IndexFunc(d.speakers[:], func(s *speaker) bool { return s.session.ID == stat.EphemeralOwner })
	stat.Czxid, stat.Mzxid, stat.Pzxid, stat.Ctime, stat.Mtime, stat.EphemeralOwner = stat.Czxid-d.base, stat.Mzxid-d.base, stat.Pzxid-d.base, 0, 0, 0
	return fmt.Sprintf("%s owner=%d %+v", text, owner, stat)
}
