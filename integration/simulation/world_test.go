package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
	"github.com/zkrecipes/zkrecipes/znode"
)

// world is one scenario.
type world struct {
	t *testing.T
	dice
	tally    *tally
	ensemble *zktest.Ensemble
	timeout  time.Duration
	reaping  time.Duration
	chroot   string
	// longest is the most that a piece of work takes, and beat the grid on which most calls start.
	longest, beat time.Duration
	options       []session.Option
	// gentle allows only the faults that must cost no hold.
	gentle   bool
	clients  []*client
	operator *session.Session

	started time.Time
	// These end in turn: faults and new calls stop, what runs for good is stopped, the scenario is over.
	storm, duty, life context.Context
	busy, onDuty      sync.WaitGroup
	// calmed run when the storm is over, and audits when all calls have ended.
	calmed, audits []func()
	// kept counts the nodes that are meant to stay.
	kept atomic.Int64

	referee
	journal struct {
		sync.Mutex
		strings.Builder
	}
}

// client is one session, with a network of its own.
type client struct {
	*session.Session
	name    string
	link    *zktest.Link
	network *network
	keep    time.Duration // for recipes.WithKeep
	closed  atomic.Bool
}

// dice are one goroutine's random choices.
type dice struct{ *rand.Rand }

func (d dice) fork() dice             { return dice{rand.New(rand.NewPCG(d.Uint64(), 0))} }
func (d dice) oneIn(n int) bool       { return d.IntN(n) == 0 }
func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// upTo is a whole number of milliseconds, so that things often happen at the same instant.
func (d dice) upTo(most time.Duration) time.Duration {
	return time.Duration(d.Int64N(most.Milliseconds()+1)) * time.Millisecond
}

func newWorld(t *testing.T, seed uint64, tally *tally) *world {
	w := &world{t: t, dice: dice{rand.New(rand.NewPCG(seed, 1))}, tally: tally, started: time.Now()}
	tally.add("scenarios")
	w.timeout, w.gentle = pick(w.dice, 2*time.Second, 4*time.Second, 10*time.Second), w.oneIn(6)
	w.reaping, w.chroot = pick(w.dice, 50*time.Millisecond, time.Second, time.Minute, time.Hour), pick(w.dice, "", "", "/chroot")
	w.longest = pick(w.dice, 20*time.Millisecond, w.timeout/10, w.timeout/2, 3*w.timeout)
	w.beat = pick(w.dice, time.Millisecond, 20*time.Millisecond, w.timeout/8)
	w.ensemble = zktest.Start(t, zktest.WithRuntime(zktest.Memory), zktest.WithSequence("/chroot", 0),
		zktest.WithProperty("znode.container.checkIntervalMs", fmt.Sprint(w.reaping.Milliseconds())))
	w.options = []session.Option{session.WithLogger(zap.NewNop())}
	if w.oneIn(3) {
		w.options = append(w.options, session.WithDigestAuth("user", "password"))
	}
	w.operator = w.open(session.WithDialer(w.ensemble.Dial), session.WithTimeout(time.Hour))
	for i := range 2 + w.IntN(3) {
		c := &client{name: fmt.Sprint("client", i), link: w.ensemble.Link()}
		c.keep = pick(w.dice, 0, 0, 0, 0, 5*time.Millisecond, w.timeout/2)
		c.network = &network{link: c.link, tally: tally}
		options := []session.Option{session.WithDialer(c.network.dial), session.WithTimeout(w.timeout), session.WithID(c.name)}
		if w.oneIn(5) {
			options = append(options, session.WithStrictOrder())
		}
		c.Session = w.open(options...)
		c.link.Delay(pick(w.dice, 0, time.Millisecond, 3*time.Millisecond, w.timeout/50))
		w.clients = append(w.clients, c)
	}
	return w
}

func (w *world) open(options ...session.Option) *session.Session {
	s, err := session.Open(w.t.Context(), w.ensemble.ConnectString()+w.chroot, append(options, w.options...)...)
	require.NoError(w.t, err)
	w.t.Cleanup(func() { s.Close() })
	return s
}

func (w *world) run() {
	// This creates the ACL anchor, which stays.
	require.NoError(w.t, znode.New(w.operator, "/anchored").Set(w.t.Context(), nil))
	before := w.stats()
	var endDuty, endLife context.CancelFunc
	w.life, endLife = context.WithCancel(context.Background())
	w.duty, endDuty = context.WithCancel(w.life)
	defer endDuty()
	defer w.wrapUp(endLife)
	if w.reaping == time.Hour {
		w.scheduleSweep()
	}
	storm, endStorm := context.WithTimeout(w.life, w.timeout+w.upTo(w.timeout))
	defer endStorm()
	w.storm = storm

	w.cast()
	w.rage()
	w.note("the storm is over")
	time.Sleep(2 * w.timeout) // for sessions to come back, and for calls that were left to finish
	w.await("calls hang", func() {
		for _, calmed := range w.calmed {
			calmed()
		}
		w.busy.Wait()
	})
	time.Sleep(w.timeout)
	w.await("audits hang", func() {
		for _, audit := range w.audits {
			audit()
		}
	})
	endDuty()
	w.await("calls outlive their context", w.onDuty.Wait)
	w.checkNothingIsLeft(before)
}

// await gives work far more time than any honest queue needs.
func (w *world) await(complaint string, work func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	select {
	case <-done:
	case <-time.After(100 * w.timeout):
		w.fail("liveness: %s after the storm\n%s", complaint, w.pendingCalls())
		w.t.FailNow()
	}
}

func (w *world) checkNothingIsLeft(before zktest.Stats) {
	time.Sleep(w.timeout)
	if now := w.stats(); now.Ephemerals > 0 || now.Watches > 0 {
		w.fail("left over: %d ephemeral nodes and %d watches", now.Ephemerals, now.Watches)
	}
	for _, c := range w.clients {
		if err := c.Health(); err != nil && !c.closed.Load() {
			w.fail("liveness: %s is unhealthy: %v", c.name, err)
		}
		c.Close()
	}
	time.Sleep(5 * w.reaping) // it takes one level at a time
	if extra := w.stats().Znodes - before.Znodes - int(w.kept.Load()); extra != 0 {
		w.fail("left over: %d nodes", extra)
	}
}

// wrapUp stops the scenario's own goroutines. If the library leaves one, synctest panics.
func (w *world) wrapUp(endLife func()) {
	endLife()
	if w.t.Failed() {
		for _, c := range w.clients {
			c.Close()
		}
		time.Sleep(10 * w.timeout)
		w.t.Logf("T = %v\n%s", w.timeout, w.journal.String())
	}
}

func (w *world) stats() zktest.Stats {
	stats, err := w.ensemble.Servers()[0].Stats()
	require.NoError(w.t, err)
	return stats
}

// note adds a line to what a failed scenario prints.
func (w *world) note(format string, args ...any) {
	w.journal.Lock()
	defer w.journal.Unlock()
	fmt.Fprintf(&w.journal, "%9v %s\n", time.Since(w.started), fmt.Sprintf(format, args...))
}

func (w *world) fail(format string, args ...any) {
	if w.life.Err() == nil {
		w.note("FAILED: "+format, args...)
		w.t.Errorf(format, args...)
	}
}

// must is for what the scenario itself does, and cannot fail.
func (w *world) must(err error) {
	if err != nil {
		w.fail("after healing: %v", err)
	}
}
