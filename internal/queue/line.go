package queue

import (
	"container/list"
	"time"
)

const (
	// maxQueued is how many nodes of one line may wait in ZooKeeper. So a burst on one
	// path leaves the session room for others, and keeps that path's listings short.
	maxQueued = 128
	// maxTries is that for exclusive tries, of which one at most can win.
	maxTries = 4
	// maxGathering is the longest that a node gathers callers before it is created.
	maxGathering = time.Second
)

// line is a session's nodes of one kind that do not hold yet. It decides when each is created.
// It is guarded by engine.mu, and forgotten when it is empty.
type line struct {
	key      lineKey
	open     *node     // the one that callers may still join
	heldBack list.List // of *node, oldest first
	queued   int       // started, and neither granted nor closed
	lastWait time.Duration
	pioneer  *node // the first, until its create is answered: it may be making the path
}

// lineKey keeps tries apart, so that they never wait for calls that wait.
type lineKey struct {
	Spec
	try bool
}

// lining is a node's part in its line.
type lining struct {
	line      *line
	heldBack  *list.Element
	gathering *time.Timer // while it waits for more callers
	queued    bool
	started   time.Time
	follows   bool // another node of its line was queued when it started
}

// Waiting counts the session's nodes for requests like req that do not hold yet.
func (e *Engine) Waiting(req *Request) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	if l := e.lines[lineKey{req.Spec, req.Try}]; l != nil {
		return l.queued + l.heldBack.Len()
	}
	return 0
}

func (e *Engine) lineOf(req *Request) *line {
	key := lineKey{req.Spec, req.Try}
	l := e.lines[key]
	if l == nil {
		l = &line{key: key}
		e.lines[key] = l
	}
	return l
}

// lineUp puts a new node at the end of l.
//
// A hand-over between nodes costs two round trips, and one within a node costs nothing. So while
// an earlier node is still queued, a shared one gathers callers for as long as the last had to wait.
func (n *node) lineUp(l *line, shares bool) {
	n.line, n.heldBack = l, l.heldBack.PushBack(n)
	if shares && !n.Marker.Shared() && l.queued > 0 && l.lastWait > joinWindow {
		n.gathering = time.AfterFunc(min(l.lastWait, maxGathering), func() { n.update(n.stopGathering) })
	}
}

func (n *node) stopGathering() {
	if n.gathering != nil {
		n.gathering.Stop()
		n.gathering = nil
		n.engine.move(n.line)
	}
}

// leaveLine takes out a node that has been granted or closed.
func (n *node) leaveLine(granted bool) {
	l := n.line
	switch {
	case n.heldBack != nil:
		l.heldBack.Remove(n.heldBack)
		n.heldBack = nil
		n.stopGathering()
	case !n.queued:
		return
	case granted:
		l.lastWait = time.Since(n.started)
		if n.Together {
			return // its callers are soon back, and should find the next node still gathering
		}
		fallthrough
	default:
		n.queued = false
		l.queued--
	}
	n.engine.move(l)
}

func (l *line) lets(n *node) bool {
	// The members of a double barrier wait for those behind them, so they only let the first make their path.
	if n.Member {
		return l.pioneer == nil
	}
	return l.queued == 0 || l.queued < maxQueued && n.gathering == nil
}

// letFollowersStart is for a node whose create has been answered.
func (n *node) letFollowersStart() {
	if n.line.pioneer == n {
		n.line.pioneer = nil
		n.engine.move(n.line)
	}
}

// move starts the nodes of l whose time has come.
func (e *Engine) move(l *line) {
	for l.heldBack.Len() > 0 {
		n := l.heldBack.Front().Value.(*node)
		if !l.lets(n) {
			return
		}
		l.heldBack.Remove(n.heldBack)
		if n.gathering != nil {
			n.gathering.Stop()
		}
		n.lining = lining{line: l, queued: true, started: time.Now(), follows: l.queued > 0}
		if !n.follows {
			l.pioneer = n
		}
		l.queued++
		n.do(n.life.Start())
	}
	if l.queued == 0 && l.open == nil && l.pioneer == nil && e.lines[l.key] == l {
		delete(e.lines, l.key)
	}
}
