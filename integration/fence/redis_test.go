package fence

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/zkrecipes/zkrecipes/fence"
	"github.com/zkrecipes/zkrecipes/fence/redisfence"
	"github.com/zkrecipes/zkrecipes/integration/testserver"
)

func start(t *testing.T, args ...string) (*testserver.Server, *redis.Client) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a real server")
	}
	server, err := testserver.Redis(t.Context(), args...)
	require.NoError(t, err)
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	t.Cleanup(func() { require.NoError(t, errors.Join(client.Close(), server.Close())) })
	return server, client
}

func startFence(t *testing.T) (*redisfence.Fence, *redis.Client) {
	t.Helper()
	_, client := start(t)
	return redisfence.New(client, "fence"), client
}

func TestEveryTokenIsComparedExactly(t *testing.T) {
	f, client := startFence(t)
	ctx := t.Context()
	check := func(t require.TestingT, first, second int64) {
		require.NoError(t, client.Del(ctx, "fence").Err())
		require.NoError(t, f.Do(ctx, first, "SET", "data", "first").Err())
		err, want := f.Do(ctx, second, "SET", "data", "second").Err(), "second"
		if second < first {
			require.Equal(t, &fence.StaleError{Resource: "fence", Token: second, Highest: first}, err)
			want = "first"
		} else {
			require.NoError(t, err)
		}
		require.Equal(t, want, client.Get(ctx, "data").Val())
		require.Equal(t, strconv.FormatInt(max(first, second), 10), client.Get(ctx, "fence").Val())
	}

	edges := []int64{1, 9, 10, 1 << 53, 1<<53 + 1, 1e18 - 1, 1e18, math.MaxInt64 - 1, math.MaxInt64}
	for _, first := range edges {
		for _, second := range edges {
			check(t, first, second)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		first := rapid.Int64Min(1).Draw(t, "first")
		check(t, first, first+rapid.Int64Range(1-first, math.MaxInt64-first).Draw(t, "step"))
	})
}

func TestReadShutsOutEarlierHolders(t *testing.T) {
	f, _ := startFence(t)
	require.ErrorIs(t, f.Do(t.Context(), 2, "GET", "data").Err(), redis.Nil)
	require.ErrorIs(t, f.Do(t.Context(), 1, "SET", "data", 1).Err(), fence.ErrStale)
}

func TestWritesLandInTokenOrder(t *testing.T) {
	f, client := startFence(t)
	var group errgroup.Group
	group.SetLimit(16)
	for token := int64(1); token < 1000; token++ {
		group.Go(func() error {
			if err := f.Do(t.Context(), token, "RPUSH", "log", token).Err(); !errors.Is(err, fence.ErrStale) {
				return err
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())

	var log []int64
	require.NoError(t, client.LRange(t.Context(), "log", 0, -1).ScanSlice(&log))
	require.True(t, slices.IsSorted(log), log)
	require.Contains(t, log, int64(999))
}

func TestScriptSeesOnlyItsOwnKeysAndArguments(t *testing.T) {
	f, _ := startFence(t)
	echo := redisfence.NewScript("return {KEYS, ARGV} -- a last line with no newline")

	got, err := f.Run(t.Context(), 1, echo, []string{"a", "b"}, "x\x00\xff", int64(math.MaxInt64)).Result()
	require.NoError(t, err)
	require.Equal(t, []any{[]any{"a", "b"}, []any{"x\x00\xff", "9223372036854775807"}}, got)

	got, err = f.Run(t.Context(), 1, echo, nil).Result()
	require.NoError(t, err)
	require.Equal(t, []any{[]any{}, []any{}}, got)
}

func TestHalfDoneScriptIsStillFenced(t *testing.T) {
	f, client := startFence(t)
	script := redisfence.NewScript("redis.call('SET', KEYS[1], 'half')\nredis.call('LPUSH', KEYS[1], 'done')")

	err := f.Run(t.Context(), 2, script, []string{"data"}).Err()
	require.ErrorContains(t, err, "WRONGTYPE")
	require.ErrorContains(t, err, "user_script:2")
	require.NotErrorIs(t, err, fence.ErrStale)

	require.ErrorIs(t, f.Do(t.Context(), 1, "SET", "data", "late").Err(), fence.ErrStale)
	require.Equal(t, "half", client.Get(t.Context(), "data").Val())
}

func TestFullServerWritesNothing(t *testing.T) {
	_, client := start(t, "--maxmemory", "1")
	require.ErrorContains(t, redisfence.New(client, "fence").Do(t.Context(), 1, "SET", "data", 1).Err(), "OOM")
	require.Zero(t, client.Exists(t.Context(), "fence", "data").Val())
}

func TestFenceKeyNeverExpires(t *testing.T) {
	f, client := startFence(t)
	require.NoError(t, client.Set(t.Context(), "fence", 1, time.Hour).Err())
	require.NoError(t, f.Do(t.Context(), 1, "SET", "data", 1, "EX", 60).Err())
	require.EqualValues(t, -1, client.TTL(t.Context(), "fence").Val())
	require.Positive(t, client.TTL(t.Context(), "data").Val())
}

func TestForeignFenceKeyIsLeftAlone(t *testing.T) {
	f, client := startFence(t)
	for _, value := range []string{"", "text", "007", "-0", "1.5", "1e3"} {
		require.NoError(t, client.Set(t.Context(), "fence", value, 0).Err())
		require.ErrorContains(t, f.Do(t.Context(), 9999, "SET", "data", 1).Err(), "does not hold a token")
		require.Equal(t, value, client.Get(t.Context(), "fence").Val())
	}
	require.NoError(t, client.LPush(t.Context(), "list", 1).Err())
	require.ErrorContains(t, redisfence.New(client, "list").Do(t.Context(), 1, "SET", "data", 1).Err(), "the fence key list")
	require.Zero(t, client.Exists(t.Context(), "data").Val())
}

func TestBadKeysNeverReachTheServer(t *testing.T) {
	require.ErrorContains(t, redisfence.New(nil, "").Do(t.Context(), 1, "GET", "data").Err(), "fence key is empty")
	require.ErrorContains(t, redisfence.New(nil, "k").Do(t.Context(), 1, "DEL", "k").Err(), `"k" is the fence key`)
}

func TestFenceSurvivesACrashWithAppendOnly(t *testing.T) {
	server, client := start(t, "--appendonly", "yes", "--appendfsync", "always")
	f := redisfence.New(client, "fence")
	require.NoError(t, f.Do(t.Context(), 2, "SET", "data", 1).Err())
	require.NoError(t, server.Restart()) // which also empties the script cache
	require.ErrorIs(t, f.Do(t.Context(), 1, "SET", "data", 2).Err(), fence.ErrStale)
}

// startCluster starts a Redis Cluster of one server.
func startCluster(t *testing.T) (*testserver.Server, *redis.Client) {
	bus, err := testserver.FreePort()
	require.NoError(t, err)
	server, node := start(t, "--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-announce-ip", "127.0.0.1")
	require.NoError(t, node.Do(t.Context(), "CLUSTER", "ADDSLOTSRANGE", 0, 16383).Err())
	require.Eventually(t, func() bool {
		return strings.Contains(node.ClusterInfo(t.Context()).Val(), "cluster_state:ok")
	}, 30*time.Second, 20*time.Millisecond)
	return server, node
}

func TestCluster(t *testing.T) {
	server, _ := startCluster(t)
	cluster := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{server.Addr()}})
	t.Cleanup(func() { require.NoError(t, cluster.Close()) })

	f := redisfence.New(cluster, "{stock}:fence")
	require.NoError(t, f.Do(t.Context(), 2, "SET", "{stock}:count", 1).Err())
	require.ErrorIs(t, f.Do(t.Context(), 1, "SET", "{stock}:count", 2).Err(), fence.ErrStale)

	require.ErrorContains(t, f.Do(t.Context(), 3, "SET", "elsewhere", 1).Err(), "CROSSSLOT")
	require.Equal(t, "2", cluster.Get(t.Context(), "{stock}:fence").Val())
}

func TestTokensBelowOneAreRefusedAndOldOnesStillOpen(t *testing.T) {
	f, client := startFence(t)
	ctx := t.Context()
	for _, token := range []int64{0, -1, math.MinInt64} {
		require.ErrorIs(t, f.Do(ctx, token, "SET", "data", "x").Err(), fence.ErrInvalidToken)
		require.Zero(t, client.Exists(ctx, "data", "fence").Val())
	}
	for _, stored := range []string{"0", "-1234"} {
		require.NoError(t, client.Set(ctx, "fence", stored, 0).Err())
		require.NoError(t, f.Do(ctx, 1, "SET", "data", "x").Err())
	}
}

func TestRingIsFencedWithAHashTagAndRefusedWithout(t *testing.T) {
	one, _ := start(t)
	two, _ := start(t)
	ring := redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"one": one.Addr(), "two": two.Addr()}})
	defer ring.Close()
	ctx := t.Context()
	tagged := redisfence.New(ring, "{stock}:fence")
	require.NoError(t, tagged.Do(ctx, 2, "SET", "{stock}:count", 1).Err())
	for i := range 20 {
		key := strconv.Itoa(i)
		require.ErrorIs(t, tagged.Do(ctx, 1, "SET", "{stock}:"+key, 1).Err(), fence.ErrStale)
		require.ErrorContains(t, tagged.Do(ctx, 1, "SET", key, 1).Err(), "hash tag")
		require.ErrorContains(t, redisfence.New(ring, "fence").Do(ctx, 1, "SET", key, 1).Err(), "hash tag")
		require.Zero(t, ring.Exists(ctx, key).Val())
	}
}

func TestArgumentsAreAsGoRedisTakesThem(t *testing.T) {
	f, client := startFence(t)
	ctx := t.Context()
	type tagged struct {
		Field string `redis:"a"`
	}
	script := redisfence.NewScript(`return redis.call('HSET', KEYS[1], unpack(ARGV))`)
	for _, arg := range []any{map[string]any{"a": "b"}, map[string]string{"a": "b"}, []string{"a", "b"}, []any{"a", "b"}, tagged{"b"}} {
		require.NoError(t, f.Do(ctx, 1, "HSET", "done", arg).Err())
		require.NoError(t, f.Run(ctx, 1, script, []string{"run"}, arg).Err())
		for _, key := range []string{"done", "run"} {
			require.Equal(t, map[string]string{"a": "b"}, client.HGetAll(ctx, key).Val(), "%T", arg)
			require.NoError(t, client.Del(ctx, key).Err())
		}
	}
}

func TestCommandWithTensOfThousandsOfArgumentsIsFencedToo(t *testing.T) {
	f, client := startFence(t)
	ctx := t.Context()
	var all errgroup.Group
	for _, n := range []int{7_000, 8_000, 8_000, 50_000} {
		all.Go(func() error { return f.Do(ctx, 2, "RPUSH", "list", slices.Repeat([]any{"x"}, n)...).Err() })
	}
	require.NoError(t, all.Wait())
	many := slices.Repeat([]string{"x"}, 8_000)
	require.ErrorIs(t, f.Do(ctx, 1, "RPUSH", "list", many).Err(), fence.ErrStale)
	length, err := f.Do(ctx, 3, "RPUSH", "list", many).Int()
	require.NoError(t, err)
	require.Equal(t, 81_000, length)
	require.Equal(t, "3", client.Get(ctx, "fence").Val())
}

func TestCountersAreExactAtAnySize(t *testing.T) {
	f, client := startFence(t)
	ctx := t.Context()
	for _, expected := range []int64{1<<53 - 1, 1 << 53, 1<<53 + 1, math.MaxInt64, -(1<<53 + 1)} {
		require.NoError(t, client.Del(ctx, "hash", "by", "bits").Err())
		require.NoError(t, client.Set(ctx, "counter", expected-1, 0).Err())
		require.Equal(t, expected, f.Do(ctx, 1, "incr", "counter").Val())
		require.Equal(t, expected, f.Do(ctx, 1, "DECRBY", "by", -expected).Val())
		require.Equal(t, expected, f.Do(ctx, 1, "HINCRBY", "hash", "field", expected).Val())
		require.Equal(t, []any{expected}, f.Do(ctx, 1, "BITFIELD", "bits", "INCRBY", "i64", 0, expected).Val())
	}
}
