package zkconn

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/zkrecipes/zkrecipes/internal/wire"
)

// These test go-zookeeper itself, for what the package comment says that we assume of it.

type spy struct {
	net.Conn
	onWrite func([]byte)
	onRead  func()
}

func (s spy) Write(p []byte) (int, error) {
	s.onWrite(p)
	return s.Conn.Write(p)
}

func (s spy) Read(p []byte) (int, error) {
	s.onRead()
	return s.Conn.Read(p)
}

func bareClient(ctx context.Context, t *testing.T, f *fake, wrap func(net.Conn) net.Conn) (*zk.Conn, <-chan zk.Event) {
	client, events, err := zk.Connect([]string{"fake"}, timeout, zk.WithHostProvider(hosts{ctx, func() {}}),
		zk.WithLogger(clientLog{zap.NewNop().Sugar()}), zk.WithDialer(func(string, string, time.Duration) (net.Conn, error) {
			conn, err := f.dial(ctx, "", "")
			if err != nil {
				time.Sleep(time.Second)
				return nil, err
			}
			return wrap(conn), nil
		}))
	require.NoError(t, err)
	t.Cleanup(func() {
		client.Close()
		time.Sleep(timeout)
	})
	return client, events
}

func plain(conn net.Conn) net.Conn { return conn }

func TestClientWritesWholeFramesAndOnlyItsHelloBeforeTheWelcome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var writes, reads atomic.Int32
		client, _ := bareClient(t.Context(), t, newFake(), func(conn net.Conn) net.Conn {
			return spy{conn, func(frame []byte) {
				assert.EqualValues(t, len(frame)-wire.LengthSize, wire.NewReader(frame).Int())
				if xid, request := wire.ParseRequest(frame[wire.LengthSize:]); writes.Add(1) > 1 && request.Op != wire.OpPing {
					assert.Positive(t, xid)
					assert.GreaterOrEqual(t, reads.Load(), int32(2), "the welcome's length and body")
				}
			}, func() {
				time.Sleep(100 * time.Millisecond)
				reads.Add(1)
			}}
		})
		_, err := client.Create("/a", make([]byte, 900<<10), 0, zk.WorldACL(zk.PermAll))
		require.NoError(t, err)
		require.EqualValues(t, 2, writes.Load())
	})
}

func TestClientFailsAConnectionsRequestsBeforeItDialsAndNeverResendsThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, failed := newFake(), make(chan struct{})
		f.cut = func(conn, frame int) bool { return conn == 0 && frame == 3 } // in place of the first reply
		dials := 0
		client, _ := bareClient(t.Context(), t, f, func(conn net.Conn) net.Conn {
			dials++
			if dials == 2 {
				<-failed
			}
			return conn
		})
		require.ErrorIs(t, client.Delete("/a", -1), zk.ErrConnectionClosed)
		close(failed)
		_, err := client.Sync("/")
		require.NoError(t, err)
		require.Equal(t, 1, f.count(wire.OpDelete))
	})
}

func TestClientStopsDiallingWhenItsHostProviderSaysRetryStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake()
		f.refusing = true
		ctx, endList := context.WithCancel(t.Context())
		client, events := bareClient(ctx, t, f, plain)
		endList()
		client.Close()
		for range events { // a client that went on would keep this open
		}
		require.Equal(t, zk.StateDisconnected, client.State())
	})
}

func TestClientReportsCodesAsErrorOfDoes(t *testing.T) {
	codes := []wire.Code{wire.ConnectionLoss, wire.Unimplemented, wire.OperationTimeout, wire.EphemeralOnLocalSession, wire.AuthRequired, wire.QuotaExceeded, wire.Throttled}
	for code := range clientErrors {
		codes = append(codes, code)
	}
	for _, code := range codes {
		synctest.Test(t, func(t *testing.T) {
			f := newFake()
			f.answer = func(_ wire.Request, reply *wire.Reply) { reply.Code = code }
			client, _ := bareClient(t.Context(), t, f, plain)
			require.Equal(t, errorOf(code), client.Delete("/a", -1))
		})
	}
}

func TestClientFailsAtAContainersResultAndReturnsThoseBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake()
		f.answer = func(request wire.Request, reply *wire.Reply) {
			if request.Op == wire.OpMulti {
				created := wire.Record{}.Int(int32(wire.OpCreate)).Bool(false).Int(0).Text("/a")
				reply.Body = append(created.Int(int32(wire.OpCreate2)).Bool(false).Int(0).Text("/b"), emptyStat...)
			}
		}
		client, _ := bareClient(t.Context(), t, f, plain)
		results, err := client.Multi(&zk.CreateRequest{Path: "/a"}, &zk.CreateRequest{Path: "/b", Flags: zk.FlagContainer})
		require.ErrorIs(t, err, zk.ErrAPIError)
		require.Equal(t, []zk.MultiResponse{{String: "/a"}}, results)
	})
}
