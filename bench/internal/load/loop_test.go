package load

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// memory locks within the process. Two of them know nothing of each other.
type memory struct{ locks sync.Map }

func (m *memory) Close() error { return nil }

func (m *memory) Open(path string) Lock {
	entry, _ := m.locks.LoadOrStore(path, new(sync.RWMutex))
	rw := entry.(*sync.RWMutex)
	return func(_ context.Context, shared bool, work func(Hold)) error {
		var l sync.Locker = rw
		if shared {
			l = rw.RLocker()
		}
		l.Lock()
		defer l.Unlock()
		work(nil)
		return nil
	}
}

func brief(s Shape) Round {
	s.Sessions, s.Workers = 2, 4
	return Round{Shape: s, Root: "/r", Lead: 40 * time.Millisecond, Length: 40 * time.Millisecond}
}

func TestLoopPassesASoundLock(t *testing.T) {
	for _, s := range []Shape{{Keys: Random, Paths: 1}, {Keys: Random, Paths: 3, Shared: 0.5}, {Keys: Own}, {Keys: Fresh}} {
		m := new(memory)
		tally, err := Loop(t.Context(), brief(s), []Client{m, m})
		require.NoError(t, err)
		assert.Greater(t, tally.Cycles, len(tally.Waits[0])+len(tally.Waits[1]), "the lead-in is not timed")
	}
}

func TestLoopCatchesALockThatIgnoresOtherSessions(t *testing.T) {
	r := brief(Shape{Keys: Random, Paths: 1})
	r.Lead = time.Minute // the overlap ends the round
	_, err := Loop(t.Context(), r, []Client{new(memory), new(memory)})
	assert.ErrorIs(t, err, ErrOverlap)
}

func TestExclusion(t *testing.T) {
	const read, write = true, false
	for name, c := range map[string]struct {
		shape  Shape
		inside []bool
		next   bool
		want   bool
	}{
		"two writers":         {inside: []bool{write}, next: write},
		"reader after writer": {inside: []bool{write}, next: read},
		"writer after reader": {inside: []bool{read}, next: write},
		"two readers":         {inside: []bool{read}, next: read, want: true},
		"the last lease":      {shape: Shape{Recipe: Semaphore, Size: 2}, inside: []bool{write}, want: true},
		"one lease too many":  {shape: Shape{Recipe: Semaphore, Size: 2}, inside: []bool{write, write}},
	} {
		c.shape.Keys, c.shape.Paths = Random, 2
		e := newExclusion(c.shape)
		for _, shared := range c.inside {
			require.True(t, e.enter(0, shared), name)
		}
		assert.True(t, e.enter(1, write), "%s: another key", name)
		assert.Equal(t, c.want, e.enter(0, c.next), name)
	}
}

func TestRepeatLeavesOutTheFirstTrial(t *testing.T) {
	var paths []string
	tally, err := Repeat(Round{Root: "/r"}, func(path string) (time.Duration, error) {
		paths = append(paths, path)
		return time.Duration(len(paths)), nil
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"/r/100000000", "/r/100000001"}, paths)
	assert.Equal(t, Tally{Waits: [][]time.Duration{{2}}, Elapsed: 2, Cycles: 2}, tally)
}

// free is a lock that costs nothing.
type free struct{ Client }

func (free) Open(string) Lock {
	return func(_ context.Context, _ bool, work func(Hold)) error { work(nil); return nil }
}

// BenchmarkLoop reports what the harness itself adds to a cycle.
func BenchmarkLoop(b *testing.B) {
	for _, keys := range []Keys{Own, Fresh} {
		b.Run(string(keys), func(b *testing.B) {
			r := Round{Shape: Shape{Sessions: 1, Workers: 1, Keys: keys}, Root: "/r", Length: 10 * time.Millisecond}
			cycles := 0
			for b.Loop() {
				tally, err := Loop(b.Context(), r, []Client{free{}})
				require.NoError(b, err)
				cycles += tally.Cycles
			}
			b.ReportMetric(float64(b.Elapsed())/float64(cycles), "ns/op")
		})
	}
}
