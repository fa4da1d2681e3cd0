package fence

import (
	"bytes"
	"context"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/fence/redisfence"
)

// lostReplyArgument marks the request whose reply a lossyConn drops.
const lostReplyArgument = "lose-this-reply"

// lossyConn ends in place of the reply to a marked request, while isArmed is set.
type lossyConn struct {
	net.Conn
	isArmed   *atomic.Bool
	losesNext bool
}

func (c *lossyConn) Write(request []byte) (int, error) {
	c.losesNext = c.losesNext || bytes.Contains(request, []byte(lostReplyArgument)) && c.isArmed.Swap(false)
	return c.Conn.Write(request)
}

func (c *lossyConn) Read(reply []byte) (int, error) {
	size, err := c.Conn.Read(reply)
	if c.losesNext {
		_ = c.Close()
		return 0, io.EOF
	}
	return size, err
}

func TestCallWithALostReplyIsNotAppliedTwice(t *testing.T) {
	server, node := startCluster(t)
	var isArmed atomic.Bool
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return &lossyConn{Conn: conn, isArmed: &isArmed}, err
	}
	script := redisfence.NewScript(`return redis.call('RPUSH', KEYS[1], ARGV[1])`)
	const key = "{tag}:list"
	for name, client := range map[string]redis.UniversalClient{
		"client":  redis.NewClient(&redis.Options{Addr: server.Addr(), Dialer: dial}),
		"cluster": redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{server.Addr()}, Dialer: dial}),
		"ring":    redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"one": server.Addr()}, Dialer: dial}),
	} {
		t.Cleanup(func() { require.NoError(t, client.Close()) })
		f, ctx := redisfence.New(client, "{tag}:fence"), t.Context()
		for elementCount, call := range map[int64]func() *redis.Cmd{
			1:    func() *redis.Cmd { return f.Run(ctx, 1, script, []string{key}, lostReplyArgument) },
			2:    func() *redis.Cmd { return f.Do(ctx, 1, "RPUSH", key, lostReplyArgument, "second") },
			8000: func() *redis.Cmd { return f.Do(ctx, 1, "RPUSH", key, slices.Repeat([]string{lostReplyArgument}, 8000)) },
		} {
			require.NoError(t, call().Err(), name) // this also loads the script
			require.NoError(t, node.Del(ctx, key).Err())
			isArmed.Store(true)
			require.ErrorIs(t, call().Err(), redisfence.ErrOutcomeUnknown, name)
			require.LessOrEqual(t, node.LLen(ctx, key).Val(), elementCount, name)
		}
	}
}
