package order

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func TestBlockersAreTheNearestConflict(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var children []string
		for i := range random.IntN(9) {
			children = append(children, Name(Prefix(fmt.Sprint(random.Int(), i), markers[random.IntN(len(markers))]), random.Int64N(7)))
		}
		queue, err := Of(children, nil)
		require.NoError(t, err)
		require.Len(t, queue, len(children))
		blocks := func(a, b Contender) bool { return a.Seq < b.Seq && (!a.Shared() || !b.Shared()) }
		for i, blocker := range queue.Blockers() {
			nearest, holdsUp := None, false
			for j, other := range queue {
				if blocks(other, queue[i]) {
					nearest = j
				}
				holdsUp = holdsUp || blocks(queue[i], other)
			}
			require.Equal(t, nearest, blocker, "%v", queue)
			standing, err := StandingOf(queue[i].Name, children, nil)
			require.NoError(t, err)
			require.True(t, standing.Listed)
			require.Equal(t, blocker == None, standing.Blocker.Name == "")
			if blocker != None {
				require.True(t, blocks(standing.Blocker, queue[i]))
				require.Equal(t, queue[blocker].Seq, standing.Blocker.Seq)
			}
			require.Equal(t, holdsUp, queue.HoldsUp(i), "%v", queue)
		}
	}
}

func TestAnUnknownMarkerCountsOnlyIfEphemeral(t *testing.T) {
	queue, err := Of([]string{"0000000001", "x0000000002", "lock-3", "a__rlock__0000000004"},
		func(c Contender) (bool, error) { return c.Seq == 2, nil })
	require.NoError(t, err)
	require.Equal(t, Queue{{"x0000000002", 2, ""}, {"a__rlock__0000000004", 4, KazooRead}}, queue)
}

func TestExhausted(t *testing.T) {
	for suffix, want := range map[string]bool{"0000000000": false, "2147483646": false, "2147483647": true, "-2147483648": true} {
		require.Equal(t, want, Exhausted(suffix), suffix)
	}
}

func TestLeases(t *testing.T) {
	ours, curators := Name(Prefix("u", PermitMarker(12)), 1), "_c_a-lease-0000000002"
	require.Equal(t, "_c_u-of12-lease-0000000001", ours)
	require.Equal(t, []string{"stray", ours, curators}, Permits([]string{curators, ours, "stray"}))
	capacity, stated := PermitCapacity(ours)
	require.True(t, stated)
	require.Equal(t, 12, capacity)
	_, stated = PermitCapacity(curators)
	require.False(t, stated)
}

func FuzzParse(f *testing.F) {
	for _, name := range []string{"_c_u-lock-0000000007", "0000000001", "lock--2147483648", "é", ""} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if c, ok := Parse(name); ok {
			overflowed := Name(string(c.Marker), c.Seq-1<<32)
			require.True(t, strings.HasSuffix(name, Name(string(c.Marker), c.Seq)) || strings.HasSuffix(name, overflowed))
		} else {
			require.NotRegexp(t, `[0-9]{10}\z`, name)
		}
	})
}

// What a release has stored must open in every later one.
func TestStoredDataOpens(t *testing.T) {
	for stored, want := range map[string]Owner{
		`{"v":1,"id":"a","host":"h","pid":7,"token":"512","data":"<x>"}`:           {ID: "a", Host: "h", PID: 7, Token: 512, Data: []byte("<x>"), Ours: true},
		`{"v":1,"id":"a","host":"h","pid":7,"created":"2027-01-02T03:04:05.678Z"}`: {ID: "a", Host: "h", PID: 7, Created: time.UnixMilli(1798859045678).UTC(), Ours: true},
		`{"v":1,"id":"a","host":"h","pid":7,"data64":"/wA="}`:                      {ID: "a", Host: "h", PID: 7, Data: []byte{0xff, 0}, Ours: true},
	} {
		require.Equal(t, want, Decode([]byte(stored)))
		require.Equal(t, stored[:len(stored)-1]+`,"revoked":false}`, string(want.Encode()))
		require.Equal(t, Revoke, string(Revocation([]byte(stored))), "all that its owner hears")
	}
	require.Equal(t, Owner{ID: "a", Ours: true}, Decode([]byte(`{"v":2,"id":"a","new":[]}`)))
	require.Equal(t, Owner{ID: `{"id":"theirs"}`}, Decode([]byte(`{"id":"theirs"}`)))
	require.Equal(t, Owner{Revoked: true}, Decode([]byte(Revoke)))
}

func TestNumbersPastTheCountersEndComeLast(t *testing.T) {
	for _, marker := range markers {
		var names []string
		for _, seq := range []int64{0, math.MaxInt32, math.MinInt32, math.MinInt32 + 1} {
			names = append(names, Name(Prefix("u", marker), seq))
		}
		queue, err := Of([]string{names[3], names[1], names[0], names[2]}, nil)
		require.NoError(t, err)
		for i, c := range queue {
			require.Equal(t, names[i], c.Name)
			require.Equal(t, marker, c.Marker)
		}
	}
}

func FuzzData(f *testing.F) {
	for _, data := range []string{"text", "\x00\xff", `"\`, "\u2028", Revoke, `{"v":1}`, `"revoked":false`} {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if owner := Decode(data); !owner.Ours && !owner.Revoked {
			require.Equal(t, string(data), owner.ID)
		}
		encoded := Owner{Data: data}.Encode()
		require.True(t, utf8.Valid(encoded))
		require.LessOrEqual(t, len(encoded), 2*len(data)+64, "the largest data must fit one request")
		require.Equal(t, string(data), string(Decode(encoded).Data))

		require.True(t, Decode(Revocation(data)).Revoked)
		revoked := Decode(encoded)
		revoked.Revoked = true
		require.Equal(t, revoked, Decode(Revocation(Revocation(encoded))))
	})
}
