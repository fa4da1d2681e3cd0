package batch

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/internal/zkconn"
)

// slowSession takes a second for each batch, and has room for two writes in one.
type slowSession struct {
	up   chan struct{}
	mu   sync.Mutex
	sent []string
}

func (*slowSession) Size([]zkconn.Op) int { return 1 }
func (*slowSession) Room() int            { return 2 }
func (*slowSession) Backlogged() bool     { return false }
func (s *slowSession) Ready(int)          { <-s.up }

func (s *slowSession) Send(ops []zkconn.Op, _ []string) (zkconn.Result, error) {
	time.Sleep(time.Second)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, op := range ops {
		s.sent = append(s.sent, op.Path)
	}
	return zkconn.Result{Failed: -1}, nil
}

type sender struct {
	deadline time.Time
	veto     error
}

func (s sender) Deadline() time.Time { return s.deadline }
func (s sender) Sending() error      { return s.veto }

// inOutage starts the calls of queue one after another, with the session down, and returns what was sent after it.
func inOutage(queue func(commit func(ctx context.Context, path string, from Sender, want error))) []string {
	s := &slowSession{up: make(chan struct{})}
	b := New(s)
	var calls sync.WaitGroup
	queue(func(ctx context.Context, path string, from Sender, want error) {
		calls.Go(func() {
			if _, err := b.Commit(ctx, Write{Ops: []zkconn.Op{{Path: path}}, Sender: from}); !errors.Is(err, want) {
				s.mu.Lock()
				defer s.mu.Unlock()
				s.sent = append(s.sent, "a wrong result for "+path)
			}
		})
		synctest.Wait()
	})
	close(s.up)
	calls.Wait()
	return s.sent
}

func TestWriteIsNotSentOnceItsCallerHasGoneOrObjects(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		require.Equal(t, []string{"wanted"}, inOutage(func(commit func(context.Context, string, Sender, error)) {
			brief, giveUp := context.WithCancel(t.Context())
			for range 10 { // the first are taken at once, and the rest wait
				commit(brief, "cancelled", nil, context.Canceled)
			}
			commit(t.Context(), "vetoed", sender{veto: assert.AnError}, assert.AnError)
			commit(t.Context(), "wanted", nil, nil)
			giveUp()
		}))
	})
}

func TestBacklogGoesByTimeLeftWithDeletesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sent := inOutage(func(commit func(context.Context, string, Sender, error)) {
			for _, left := range []time.Duration{1, 1, 2, 3, 4, 5, 6} {
				commit(t.Context(), left.String(), sender{deadline: time.Now().Add(left)}, nil)
			}
			commit(t.Context(), "delete", nil, nil)
		})
		require.Equal(t, []string{"1ns", "1ns", "delete", "6ns", "5ns", "4ns", "3ns", "2ns"}, sent)
	})
}

func TestIntakeFallsWhileBatchesAreTooSlowForTheirCallsAndRisesAgain(t *testing.T) {
	in := intake{starts: mostStarts}
	// A batch takes 2 ms, and 1 ms more for each call that it starts.
	settle := func(timeLeft time.Duration) {
		for range 200 {
			in.learn(load{starts: in.starts, timeLeft: timeLeft}, time.Duration(2+in.starts)*time.Millisecond, false)
		}
	}
	in.learn(load{}, 2*time.Millisecond, false)
	settle(time.Second)
	require.InDelta(t, 50, in.starts, 20)
	settle(time.Hour)
	require.Equal(t, mostStarts, in.starts)
}
