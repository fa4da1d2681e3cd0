package integration

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// journal keeps what a slog.Logger writes.
type journal struct {
	mu    sync.Mutex
	lines []logLine
	// before runs before a loss is kept.
	before func()
}

type logLine struct{ Level, Msg, Path, Error, Server, Service string }

const holdLost = "hold lost"

func (j *journal) option() session.Option { return j.at(slog.LevelInfo) }

func (j *journal) at(level slog.Level) session.Option {
	return session.WithSlog(slog.New(slog.NewJSONHandler(j, &slog.HandlerOptions{Level: level})).With("service", "shop"))
}

func (j *journal) Write(text []byte) (int, error) {
	if j.before != nil && bytes.Contains(text, []byte(holdLost)) {
		j.before()
	}
	var line logLine
	err := json.Unmarshal(text, &line)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, line)
	return len(text), err
}

// await waits for n lines with a message, and returns all that have it.
func (j *journal) await(t *testing.T, message string, n int) (lines []logLine) {
	t.Helper()
	testkit.Until(t, message+" is logged", func() bool {
		j.mu.Lock()
		defer j.mu.Unlock()
		lines = slices.DeleteFunc(slices.Clone(j.lines), func(line logLine) bool { return line.Msg != message })
		return len(lines) >= n
	})
	return lines
}

func TestSlogGetsTheSessionsLinesAtItsOwnLevel(t *testing.T) {
	s, log := begin(t), new(journal)
	a := s.client(log.option(), session.WithSlog(nil))
	server := a.awaitState(session.Connected).Server
	a.disconnect()
	require.Equal(t, []logLine{{Level: "INFO", Msg: "session connected", Server: server, Service: "shop"}}, log.await(t, "session connected", 1))
	require.Equal(t, "WARN", log.await(t, "session reconnecting", 1)[0].Level)

	verbose := new(journal)
	for _, option := range []session.Option{log.option(), verbose.at(slog.LevelDebug)} {
		b := s.unconnected((*zktest.Link).Close, option)
		testkit.Until(t, "a dial has failed", func() bool { return strings.Contains(b.Health().Error(), "connection refused") })
		require.NoError(t, b.Close())
	}
	require.Equal(t, "DEBUG", verbose.await(t, "could not connect", 1)[0].Level)
	require.Empty(t, log.await(t, "could not connect", 0))
}

func TestEachLostHoldIsLoggedOnceWithItsPathAndCause(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		log := new(journal)
		d.a = d.client(log.option())
		require.NoError(t, d.take(d.a).Unlock())

		deleted := d.take(d.a)
		node := d.nodes()[0]
		d.delete(node)
		line := log.await(t, holdLost, 1)[0] // with no Unlock
		require.Equal(t, logLine{Level: "WARN", Msg: holdLost, Path: path.Dir(node), Error: deleted.Err().Error(), Service: "shop"}, line)
		require.ErrorIs(t, deleted.Unlock(), recipes.ErrLost)

		expired := d.take(d.a)
		d.a.expire()
		require.ErrorIs(t, expired.Unlock(), recipes.ErrLost)
		require.Equal(t, expired.Err().Error(), log.await(t, holdLost, 2)[1].Error)

		closed := d.take(d.a)
		require.NoError(t, d.a.Close())
		require.ErrorIs(t, closed.Unlock(), recipes.ErrClosed)
		require.Len(t, log.await(t, holdLost, 2), 2)
	})
}

func TestALossIsLoggedForEachLockButNotForReentry(t *testing.T) {
	s, log := begin(t), new(journal)
	a := s.client(log.option())
	outer := s.hold(a.mutexAt(s.sub(0)).Lock)
	again := must(outer.Context(), t, a.mutexAt(s.sub(0)).Lock)
	inner := must(again.Context(), t, a.mutexAt(s.sub(1)).Lock)
	s.delete(outer.Node())
	log.await(t, holdLost, 2)
	for _, h := range []*recipes.Hold{inner, again, outer} {
		require.ErrorIs(t, h.Unlock(), recipes.ErrLost)
	}
	require.NoError(t, a.Close())
	lines := log.await(t, holdLost, 2)
	require.Len(t, lines, 2)
	require.ElementsMatch(t, []string{s.sub(0), s.sub(1)}, []string{lines[0].Path, lines[1].Path})
}

func TestALoggerThatBlocksOnALossHoldsUpNoOtherLock(t *testing.T) {
	s := begin(t)
	entered, resume := make(chan struct{}), make(chan struct{})
	defer close(resume)
	log := &journal{before: func() {
		close(entered)
		<-resume
	}}
	a := s.client(log.option())
	s.delete(s.hold(a.mutexAt(s.sub(0)).Lock).Node())
	testkit.Receive(t, entered)
	s.unlock(s.hold(a.mutexAt(s.sub(1)).Lock))
}

// It replaces slog.Default, so it is not parallel.
func TestLostHoldIsLoggedToTheDefaultLoggerIfNoneIsSet(t *testing.T) {
	s, log := beginOn(t, ensemble), new(journal)
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewJSONHandler(log, nil)))
	h := s.hold(s.client().mutex().Lock)
	s.delete(h.Node())
	line := log.await(t, holdLost, 1)[0]
	require.Equal(t, logLine{Level: "WARN", Msg: holdLost, Path: s.path, Error: h.Err().Error()}, line)
}
