package simulation

import (
	"sync"
	"time"

	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/internal/clock"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// A fault returns when it is over, or else the storm's end undoes it.
type fault struct {
	name   string
	inject func(a actor, length time.Duration)
}

var (
	// gentleFaults cost no hold if they are short.
	gentleFaults = []fault{
		{"reset", func(a actor, _ time.Duration) { a.link.Reset() }},
		{"refuse", func(a actor, length time.Duration) { a.outage(a.link.Refuse, length) }},
		{"drop", func(a actor, length time.Duration) { a.outage(a.link.Drop, length) }},
	}
	linkFaults = append([]fault{
		{"cut at a frame", func(a actor, _ time.Duration) {
			a.network.change(func() { a.network.latest.left = a.IntN(30) })
		}},
		{"cut reconnects", func(a actor, length time.Duration) {
			a.network.change(func() {
				for range 1 + a.IntN(3) {
					a.network.cuts = append(a.network.cuts, a.IntN(14))
				}
			})
			a.outage(a.link.Refuse, length/4)
		}},
		{"refuse setWatches", func(a actor, length time.Duration) {
			a.network.change(func() { a.network.refusals = 1 + a.IntN(2) })
			a.outage(a.link.Refuse, length/4)
		}},
		{"lose a reply", func(a actor, _ time.Duration) {
			a.link.LoseReply(pick(a.dice, zktest.Create, zktest.Delete, zktest.List, zktest.SetData))
		}},
		{"slow link", func(a actor, length time.Duration) {
			a.link.Delay(a.upTo(pick(a.dice, a.timeout/10, a.timeout/4)))
			clock.Sleep(a.storm, length)
			a.link.Delay(a.upTo(2 * time.Millisecond))
		}},
		{"expire", func(a actor, _ time.Duration) {
			defer a.excuse(a.client, "/")()
			_ = a.link.Expire() // it fails if the client has had no session since the last
		}},
		{"delete a node", func(a actor, _ time.Duration) { a.tamper(true) }},
		{"revoke", func(a actor, _ time.Duration) { a.tamper(false) }},
	}, gentleFaults...)
	rareFaults = []fault{
		{"restart the server", func(a actor, length time.Duration) {
			a.serverOutage((*zktest.Server).Stop, (*zktest.Server).Start, length)
		}},
		{"pause the server", func(a actor, length time.Duration) {
			a.serverOutage((*zktest.Server).Pause, (*zktest.Server).Resume, length)
		}},
		{"close a session", func(a actor, _ time.Duration) {
			a.closed.Store(true)
			a.Close()
		}},
	}
)

func faultNames() (names []string) {
	for _, f := range append(rareFaults, linkFaults...) {
		names = append(names, f.name)
	}
	return names
}

// rage runs the storm, and returns when all is healed.
func (w *world) rage() {
	var faults sync.WaitGroup
	// Few kinds of fault in each scenario reach further than all kinds in every one.
	kinds := []fault{pick(w.dice, linkFaults...), pick(w.dice, linkFaults...), pick(w.dice, linkFaults...)}
	for _, c := range w.clients {
		a := w.actor(c)
		faults.Go(func() {
			if w.gentle {
				a.suffer(pick(a.dice, gentleFaults...), w.timeout, w.timeout/5-time.Millisecond)
				return
			}
			for w.storm.Err() == nil {
				a.suffer(pick(a.dice, kinds...), w.timeout/2, pick(a.dice, w.timeout/10, w.timeout/2, w.timeout, 2*w.timeout))
			}
		})
	}
	if !w.gentle && w.oneIn(4) {
		// Never the first client, so that one is left to check on the rest.
		w.actor(pick(w.dice, w.clients[1:]...)).suffer(pick(w.dice, rareFaults...), w.timeout, 2*w.timeout)
	}
	<-w.storm.Done()
	faults.Wait()
}

func (a actor) suffer(f fault, within, longest time.Duration) {
	if clock.Sleep(a.storm, a.upTo(within)) {
		length := a.upTo(longest)
		a.note("%s: %s, for %v", a.name, f.name, length)
		a.tally.add(f.name)
		f.inject(a, length)
	}
}

func (a actor) outage(begin func(), length time.Duration) {
	begin()
	a.network.change(func() { a.network.downSince = time.Now() })
	time.Sleep(length)
	a.network.change(func() { a.network.downSince = time.Time{} })
	a.link.Heal()
}

func (a actor) serverOutage(begin, end func(*zktest.Server) error, length time.Duration) {
	a.must(begin(a.ensemble.Servers()[0]))
	time.Sleep(length)
	a.must(end(a.ensemble.Servers()[0]))
}

// tamper deletes or revokes one of the client's nodes, as an operator would. It may find none.
func (a actor) tamper(deletes bool) {
	listing, _ := inspect.List(a.storm, a.operator, "/", nil)
	for _, i := range a.Perm(len(listing.Locks)) {
		status, _ := inspect.Read(a.storm, a.operator, listing.Locks[i].Path)
		for _, j := range a.Perm(len(status.Queue)) {
			entry := status.Queue[j]
			if entry.ID != a.name {
				continue
			}
			change := inspect.Revoke
			if deletes {
				change = inspect.Release
				a.excuse(a.client, status.Path)()
			}
			a.note("%s: that is %s/%s", a.name, status.Path, entry.Node)
			_ = change(a.life, a.operator, status.Path, entry.Node) // it may have gone
			return
		}
	}
}
