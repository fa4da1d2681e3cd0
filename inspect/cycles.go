package inspect

import (
	"slices"
	"strings"
)

// wait says that a session cannot let go of what it holds until a waiter is granted.
type wait struct {
	session int64
	// certain means that the waiter runs inside the session's hold, and not just beside it.
	certain bool
	at      *Status
	waiter  *Entry
	// holders are all in the waiter's way: a reader waits only behind a writer, who waits for them all.
	holders []Entry
}

// waitsOf keeps the order of the paths.
func waitsOf(paths []Status) (all []wait) {
	holders, sessions := make([][]Entry, len(paths)), map[string]int64{}
	for i, p := range paths {
		holders[i] = p.Holders()
		for _, h := range holders[i] {
			sessions[h.Node] = h.Session
		}
	}
	for i := range paths {
		for j, e := range paths[i].Queue {
			if !waits(e) || len(holders[i]) == 0 {
				continue
			}
			add := func(session int64, certain bool) {
				if session != 0 { // else the node is persistent, hidden, or in nobody's way
					all = append(all, wait{session, certain, &paths[i], &paths[i].Queue[j], holders[i]})
				}
			}
			for node := range strings.SplitSeq(e.inside, "/") {
				add(sessions[node], true)
			}
			add(e.Session, false)
		}
	}
	return all
}

// stuckWaits returns the waits that would stay if every session that can finish did: those
// in a cycle, and those behind one.
func stuckWaits(paths []Status) []wait {
	for stuck := waitsOf(paths); ; {
		waiting := map[int64]bool{}
		for _, w := range stuck {
			waiting[w.session] = true
		}
		before := len(stuck)
		stuck = slices.DeleteFunc(stuck, func(w wait) bool {
			if w.at.Kind == Semaphore { // any holder's permit will do
				return slices.ContainsFunc(w.holders, func(h Entry) bool { return !waiting[h.Session] })
			}
			return !slices.ContainsFunc(w.holders, func(h Entry) bool { return waiting[h.Session] })
		})
		if len(stuck) == before {
			return stuck
		}
	}
}

// edge leads from a wait's session to that of one of its holders.
type edge struct {
	*wait
	holder *Entry
}

func (e edge) isLoop() bool { return e.session == e.holder.Session }

// cyclesOf gives a shortest cycle through each path that is in any. Listing all could take for ever.
func cyclesOf(stuck []wait) (cycles []Cycle) {
	shown := map[string]bool{}
	// The most telling first: a session that waits for itself is often just queued behind another cycle.
	for _, admit := range []func(edge) bool{
		func(e edge) bool { return e.certain },
		func(e edge) bool { return !e.isLoop() },
		edge.isLoop,
	} {
		g := graphOf(stuck, admit)
		for _, e := range g.edges {
			if shown[e.at.Path] {
				continue
			}
			back, found := g.route(e.holder.Session, e.session)
			if !found {
				continue
			}
			var c Cycle
			for _, e := range append([]edge{e}, back...) {
				c.Steps = append(c.Steps, Step{e.at.Path, *e.waiter, *e.holder})
				c.Suspected = c.Suspected || !e.certain
				shown[e.at.Path] = true
			}
			cycles = append(cycles, c)
		}
	}
	return cycles
}

// graph is who waits for whom, among the sessions that someone waits for.
type graph struct {
	edges []edge
	from  map[int64][]edge // one to each other session
}

func graphOf(stuck []wait, admit func(edge) bool) graph {
	holding := map[int64]bool{}
	for _, w := range stuck {
		for _, h := range w.holders {
			holding[h.Session] = true
		}
	}
	g, joined := graph{from: map[int64][]edge{}}, map[[2]int64]bool{}
	for i, w := range stuck {
		for j, h := range w.holders {
			e, pair := edge{&stuck[i], &w.holders[j]}, [2]int64{w.session, h.Session}
			if !holding[w.session] || !admit(e) {
				continue
			}
			g.edges = append(g.edges, e)
			if !joined[pair] {
				joined[pair], g.from[w.session] = true, append(g.from[w.session], e)
			}
		}
	}
	return g
}

// route is a shortest way from one session to another, and empty to the same.
func (g graph) route(start, goal int64) (way []edge, found bool) {
	reachedBy := map[int64]edge{start: {}}
	found = start == goal
	for pending := []int64{start}; len(pending) > 0 && !found; pending = pending[1:] {
		for _, e := range g.from[pending[0]] {
			next := e.holder.Session
			_, reached := reachedBy[next]
			if !reached {
				reachedBy[next], pending, found = e, append(pending, next), found || next == goal
			}
		}
	}
	for at := goal; found && at != start; at = reachedBy[at].session {
		way = append(way, reachedBy[at])
	}
	slices.Reverse(way)
	return way, found
}
