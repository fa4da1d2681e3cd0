package zkconn

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/wire"
)

// A server answers a session's requests in order, so the answers in flight are what a
// lease round or an event waits behind. These bound them.
const (
	readBudget = 512 << 10
	// leastCost lets 256 small reads overlap.
	leastCost = readBudget / 256
	// firstGuess is the size that an answer is taken to have until some have come.
	firstGuess = readBudget / 16
	// sameReads is how many flights may ask the same. Further callers share the next.
	sameReads = 4
)

// reads admits the callers' reads to the wire. Those who ask the same before it
// is sent share one flight, so an answer is never older than the call.
type reads struct {
	budget *semaphore.Weighted
	flying atomic.Int32

	mu     sync.Mutex
	routes map[question]*route
	guess  map[wire.Op]int // the size of the next answer
	// listingSize is that for one of the listings behind a write.
	listingSize int
}

// question is what a read asks.
type question struct {
	op    wire.Op
	full  string
	watch bool
}

// answer is shared by a flight's callers, who must not change it.
type answer struct {
	data     []byte
	stat     Stat
	exists   bool
	children []string
	acl      []ACL
	watch    *watch
}

func (a answer) size() int {
	size := len(a.data)
	for _, name := range a.children {
		size += 4 + len(name)
	}
	return size
}

// route is the flights that ask one question.
type route struct {
	slots    chan struct{}
	flights  int
	boarding *flight // the one that callers may join
}

type flight struct {
	callers int
	landed  chan struct{}
	answer  answer
	err     error
}

func (rs *reads) init() {
	rs.budget, rs.routes = semaphore.NewWeighted(readBudget), map[question]*route{}
	rs.listingSize = firstGuess
	rs.guess = map[wire.Op]int{wire.OpGetData: firstGuess, wire.OpGetChildren: firstGuess, wire.OpMultiRead: firstGuess}
}

// Backlogged reports whether more reads wait than can be in flight.
func (c *Conn) Backlogged() bool {
	c.reads.mu.Lock()
	defer c.reads.mu.Unlock()
	return len(c.reads.routes) > 2*readBudget/leastCost
}

// read repeats request until it is answered.
func (c *Conn) read(ctx context.Context, q question, request func(*Link) (answer, error)) (answer, error) {
	for doubtful := q.watch; ctx.Err() == nil; {
		r, f, first := c.reads.board(q)
		if first {
			c.fly(ctx, q, r, f, request)
		} else {
			select {
			case <-f.landed:
			case <-ctx.Done():
				c.reads.leave(f)
				continue
			}
			// It may have been answered before this call. The next flight cannot be.
			if doubtful && (f.err != nil || f.answer.watch.hasFired()) {
				doubtful = false
				continue
			}
		}
		if !errors.Is(f.err, ErrInterrupted) {
			return f.answer, f.err
		}
		if c.ctx.Err() != nil {
			return answer{}, c.Err()
		}
	}
	return answer{}, errs.OfContext(ctx)
}

// fly sends f when there is room. If its first caller gives up before that, it goes only for others.
func (c *Conn) fly(ctx context.Context, q question, r *route, f *flight, request func(*Link) (answer, error)) {
	rs := &c.reads
	defer rs.land(q, r, f)
	link, release, err := c.makeRoom(ctx, q.op, r.slots)
	if err != nil && !rs.withdraw(r, f) {
		link, release, err = c.makeRoom(c.ctx, q.op, r.slots)
	}
	if err != nil {
		f.err = ErrInterrupted // read looks at what has ended
		return
	}
	if !q.watch { // a watch says itself whether its answer is still true, so it can be shared in flight
		rs.mu.Lock()
		r.boarding = nil
		rs.mu.Unlock()
	}
	f.answer, f.err = request(link)
	release(f.answer.size())
}

// makeRoom waits for one of slots, for room in the budget and for a link. The caller
// releases them with the size of the answer.
func (c *Conn) makeRoom(ctx context.Context, op wire.Op, slots chan struct{}) (_ *Link, release func(size int), _ error) {
	rs := &c.reads
	select {
	case slots <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, errs.OfContext(ctx)
	}
	rs.mu.Lock()
	cost := int64(min(max(rs.guess[op], leastCost), readBudget))
	rs.mu.Unlock()
	if rs.budget.Acquire(ctx, cost) != nil {
		<-slots
		return nil, nil, errs.OfContext(ctx)
	}
	rs.flying.Add(1)
	release = func(size int) {
		rs.mu.Lock()
		rs.guess[op] = max(size, rs.guess[op]-rs.guess[op]/8)
		rs.mu.Unlock()
		rs.flying.Add(-1)
		rs.budget.Release(cost)
		<-slots
	}
	link, err := c.Connected(ctx)
	if err != nil {
		release(0)
	}
	return link, release, err
}

func (rs *reads) board(q question) (_ *route, _ *flight, first bool) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	r := rs.routes[q]
	if r == nil {
		r = &route{slots: make(chan struct{}, sameReads)}
		rs.routes[q] = r
	}
	first = r.boarding == nil
	if first {
		r.boarding = &flight{landed: make(chan struct{})}
		r.flights++
	}
	r.boarding.callers++
	return r, r.boarding, first
}

func (rs *reads) leave(f *flight) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	f.callers--
}

// withdraw closes f to further callers if it has only its first.
func (rs *reads) withdraw(r *route, f *flight) (withdrawn bool) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if f.callers == 1 {
		r.boarding = nil
	}
	return f.callers == 1
}

func (rs *reads) land(q question, r *route, f *flight) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if r.boarding == f {
		r.boarding = nil
	}
	r.flights--
	if r.flights == 0 {
		delete(rs.routes, q)
	}
	close(f.landed)
}
