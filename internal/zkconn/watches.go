package zkconn

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/wire"
)

const (
	// unusedFor is about how long a watch outlives its last user. Most are used again
	// by then, or fire, and either way the request that removes them is spared.
	unusedFor = 200 * time.Millisecond
	// These bound the small requests that a lease round can wait behind.
	removalsInFlight   = 128
	ownWatchesInFlight = 512
	relaysInFlight     = 96
)

// watches is the one record of what the server watches for the session: one watch for
// each node and kind, however many callers wait on it.
type watches struct {
	ownSlots, relaySlots chan struct{}

	mu       sync.Mutex
	byKey    map[watchKey]*watch
	setting  map[watchKey]int // the requests in flight that set each
	link     *Link            // on which they were last restored
	unused   []*watch
	sweeping bool
}

type watchKey struct {
	full     string
	children bool
}

type watch struct {
	key  watchKey
	link int // the number of the one that it was set on
	// What the server said when the watch was set, which is true until it fires.
	missing  bool
	data     []byte // with stat, if the request was a getData
	stat     *Stat
	children []string
	sorting  sync.Once
	fired    chan struct{}

	// Guarded by watches.mu.
	users  map[<-chan struct{}]func() bool // the Done of each context, and how to stop following it
	notify func(deleted bool)
	// event is what fired it, and heardOn the number of the link that brought it.
	event   wire.EventType
	heardOn int
}

func (w *watch) hasFired() bool { return isClosed(w.fired) }

func (ws *watches) init() {
	ws.relaySlots = make(chan struct{}, relaysInFlight)
	ws.ownSlots, ws.byKey, ws.setting = make(chan struct{}, ownWatchesInFlight), map[watchKey]*watch{}, map[watchKey]int{}
}

func (ws *watches) find(key watchKey) *watch {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return ws.byKey[key]
}

// protect keeps the watch on key from being removed until done is called. A removal sent behind
// the request that sets it would leave us with the record of a watch that the server no longer has.
func (ws *watches) protect(key watchKey) (done func()) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.setting[key]++
	return func() {
		ws.mu.Lock()
		defer ws.mu.Unlock()
		ws.setting[key]--
		if ws.setting[key] == 0 {
			delete(ws.setting, key)
		}
	}
}

// add returns w, or the watch that stands in its place already.
func (ws *watches) add(w *watch) *watch {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if standing := ws.byKey[w.key]; standing != nil {
		return standing
	}
	w.fired, ws.byKey[w.key] = make(chan struct{}), w
	return w
}

// use keeps w until ctx ends.
func (ws *watches) use(ctx context.Context, w *watch) {
	done := ctx.Done()
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.byKey[w.key] != w || w.users[done] != nil {
		return
	}
	if w.users == nil {
		w.users = map[<-chan struct{}]func() bool{}
	}
	w.users[done] = context.AfterFunc(ctx, func() { ws.release(w, done) })
}

// own keeps w until it fires, and then calls notify.
func (ws *watches) own(w *watch, notify func(deleted bool)) {
	ws.mu.Lock()
	standing, deleted := ws.byKey[w.key] == w, w.event == wire.NodeDeleted
	if standing {
		w.notify = notify
	}
	ws.mu.Unlock()
	if !standing {
		notify(deleted)
	}
}

func (ws *watches) release(w *watch, user <-chan struct{}) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	delete(w.users, user)
	if !ws.isUnused(w) {
		return
	}
	ws.unused = append(ws.unused, w)
	if !ws.sweeping {
		ws.sweeping = true
		time.AfterFunc(unusedFor, ws.sweep)
	}
}

func (ws *watches) isUnused(w *watch) bool {
	return ws.byKey[w.key] == w && len(w.users) == 0 && w.notify == nil
}

// sweep removes the watches that are still unused.
func (ws *watches) sweep() {
	ws.mu.Lock()
	unused := ws.unused
	ws.unused = nil
	ws.mu.Unlock()
	for some := range slices.Chunk(unused, removalsInFlight) {
		if link, last := ws.remove(some); last != nil {
			_, _ = link.await(context.Background(), last) // a lost link takes its watches along
		}
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.sweeping = ws.unused != nil
	if ws.sweeping {
		time.AfterFunc(unusedFor, ws.sweep)
	}
}

// remove sends under mu, so that a request that sets the same watch again comes after.
func (ws *watches) remove(some []*watch) (_ *Link, last <-chan wire.Reply) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range some {
		switch {
		case !ws.isUnused(w):
		case ws.setting[w.key] > 0:
			ws.unused = append(ws.unused, w)
		default:
			ws.end(w) // a caller that has just found it looks again
			last = ws.link.socket.post(wire.RemoveWatch(w.key.full, w.key.children))
		}
	}
	return ws.link, last
}

// fire handles an event.
func (ws *watches) fire(frame wire.Reply) error {
	event, path, err := frame.Event()
	switch event {
	case wire.NodeDeleted:
		ws.trigger(watchKey{path, true}, event)
		ws.trigger(watchKey{path, false}, event)
	case wire.ChildrenChanged:
		ws.trigger(watchKey{path, true}, event)
	case wire.NodeCreated, wire.DataChanged:
		ws.trigger(watchKey{path, false}, event)
	}
	return err
}

func (ws *watches) trigger(key watchKey, event wire.EventType) {
	var notify func(bool)
	ws.mu.Lock()
	if w := ws.byKey[key]; w != nil {
		notify, w.event, w.heardOn = w.notify, event, ws.link.Number
		ws.end(w)
	}
	ws.mu.Unlock()
	if notify != nil {
		notify(event == wire.NodeDeleted)
	}
}

func (ws *watches) end(w *watch) {
	delete(ws.byKey, w.key)
	for _, stop := range w.users {
		stop()
	}
	w.users = nil
	close(w.fired)
}

// restoring returns the requests, of up to room bytes each, that set all watches on a new
// connection. The caller holds mu.
func (ws *watches) restoring(seen int64, room int) (requests []wire.Request) {
	const overhead = 32
	var some wire.Watches
	size := overhead
	for key, w := range ws.byKey {
		if size > overhead && size+4+len(key.full) > room {
			requests = append(requests, wire.SetWatches(seen, some))
			some, size = wire.Watches{}, overhead
		}
		size += 4 + len(key.full)
		switch {
		case key.children:
			some.Children = append(some.Children, key.full)
		case w.missing:
			some.Missing = append(some.Missing, key.full)
		default:
			some.Data = append(some.Data, key.full)
		}
	}
	if size > overhead {
		requests = append(requests, wire.SetWatches(seen, some))
	}
	return requests
}
