// Package batch is group commit. While a session's writes are in flight, its
// further writes gather, and go as one transaction when an answer comes. There
// is no timer, so a lone write goes at once.
package batch

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
)

const (
	// A few callers gain nothing by waiting for each other, so up to this many
	// writes may be in flight side by side before gathering starts.
	fewWrites = 4
	// One batch can hold many doomed writes, and each rollback finds only one.
	rollbacksBeforeSplit = 2
)

// Write is one caller's ops, applied all or none.
type Write struct {
	Ops []zkconn.Op
	// Queue names the path in which the write adds a contender. Nodes of one
	// transaction have one czxid, and so one token: only Shared ones may tie.
	Queue  string
	Shared bool
	// List asks for the children of Queue, as they are just after the write.
	List bool
	// Seat, if not nil, holds the write back until its party is complete.
	Seat *Seat
	// Sender, if not nil, has a say until the write is sent.
	Sender Sender
}

// Session is where batches go.
type Session interface {
	// Size is how many bytes ops add to a request, and Room how many a batch may have.
	Size(ops []zkconn.Op) int
	Room() int
	// Backlogged reports whether many reads are waiting to be sent.
	Backlogged() bool
	// Ready is told of a batch of so many writes, and returns when it can be sent.
	Ready(writes int)
	Send(ops []zkconn.Op, list []string) (zkconn.Result, error)
}

// Batcher gathers the writes of one session.
type Batcher struct {
	session Session

	mu       sync.Mutex
	waiting  []*call
	quit     int // of those, since they were last dropped
	intake   intake
	inFlight load
	usual    int // the writes in a recent batch
}

// load is what one batch carries, or several.
type load struct {
	writes, bytes int
	starts        int           // of calls with a deadline
	timeLeft      time.Duration // to the last of those
}

type call struct {
	Write
	ctx      context.Context
	size     int
	deadline time.Time
	taken    bool            // guarded by Batcher.mu
	woken    *sync.WaitGroup // of its batch, if that is a crowd
	done     chan struct{}
	result   zkconn.Result
	err      error
}

// New returns the Batcher of a session.
func New(session Session) *Batcher {
	return &Batcher{session: session, intake: intake{starts: mostStarts}}
}

// Commit applies w, and returns what it would have got alone. If ctx ends before w's turn, w is withdrawn.
func (b *Batcher) Commit(ctx context.Context, w Write) (zkconn.Result, error) {
	c := &call{Write: w, ctx: ctx, size: b.session.Size(w.Ops), done: make(chan struct{})}
	b.mu.Lock()
	b.waiting = append(b.waiting, c)
	w.Seat.fill()
	// Those that may tie tend to come together, and so do a busy session's. Counted as in
	// flight, this one keeps them from going ahead.
	if b.inFlight.writes == 0 && (w.Shared || b.usual > fewWrites) {
		b.inFlight.writes += fewWrites
		b.gather(max(b.usual, len(b.waiting)+1))
		b.inFlight.writes -= fewWrites
	}
	var batch []*call
	var weight load
	if !w.Seat.waits() {
		batch, weight = b.take()
	}
	b.mu.Unlock()
	if len(batch) > fewWrites { // its run waits for this call to wake
		go b.run(batch, weight)
	} else if batch != nil {
		b.run(batch, weight)
	}
	select {
	case <-c.done:
	case <-ctx.Done():
		withdrawn := b.withdraw(c)
		if withdrawn {
			return zkconn.Result{Failed: -1}, errs.OfContext(ctx)
		}
		<-c.done
	}
	if c.woken != nil {
		c.woken.Done()
	}
	return c.result, c.err
}

// withdraw reports whether a call whose context has ended is still waiting. If so it will never be taken.
func (b *Batcher) withdraw(c *call) (withdrawn bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.quit++
	if b.quit > len(b.waiting)/2 { // in an outage nothing else would drop them
		b.dropWithdrawn()
	}
	return !c.taken
}

// run commits a batch, and starts the next.
func (b *Batcher) run(batch []*call, weight load) {
	woken := b.expectWaking(batch)
	started := time.Now()
	b.commit(batch)
	took := time.Since(started)
	woken.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.intake.learn(weight, took, b.session.Backlogged())
	b.usual = max(weight.writes, b.usual*3/4)
	// Still in flight for now, so that the callers just answered join those who wait.
	if weight.writes > 1 {
		b.gather(len(b.waiting) + weight.writes)
	}
	b.inFlight = load{writes: b.inFlight.writes - weight.writes, bytes: b.inFlight.bytes - weight.bytes}
	b.start()
}

// start sends what can be sent.
func (b *Batcher) start() {
	for next, weight := b.take(); next != nil; next, weight = b.take() {
		go b.run(next, weight)
	}
}

// backsOut answers a call that is not to be sent after all.
func (c *call) backsOut() bool {
	c.err = errs.OfContext(c.ctx)
	if c.err == nil && c.Sender != nil {
		c.err = c.Sender.Sending()
	}
	if c.err != nil {
		c.result.Failed = -1
		close(c.done)
		return true
	}
	return false
}

// take removes the next batch from the waiting writes, if it is time for one.
func (b *Batcher) take() (batch []*call, weight load) {
	if len(b.waiting) == 0 || b.inFlight.writes > 0 && max(b.usual, b.inFlight.writes+len(b.waiting)) > fewWrites {
		return nil, load{}
	}
	room := b.session.Room() - b.inFlight.bytes
	b.triage(room)
	var later []*call
	shared := map[string]bool{}
	for i, c := range b.waiting {
		if allShared, taken := shared[c.Queue]; taken && (!allShared || !c.Shared) || c.Seat.waits() {
			later = append(later, c)
			continue
		}
		// A write that is larger than all the room goes by itself.
		full := weight.bytes+c.size > room && (batch != nil || b.inFlight.writes > 0)
		if full || !c.deadline.IsZero() && weight.starts == b.intake.starts {
			later = append(later, b.waiting[i:]...)
			break
		}
		if c.Queue != "" {
			shared[c.Queue] = c.Shared
		}
		c.taken, batch = true, append(batch, c)
		weight.writes, weight.bytes = weight.writes+1, weight.bytes+c.size
		if !c.deadline.IsZero() {
			weight.starts, weight.timeLeft = weight.starts+1, time.Until(c.deadline)
		}
	}
	b.waiting = later
	b.inFlight = load{writes: b.inFlight.writes + weight.writes, bytes: b.inFlight.bytes + weight.bytes}
	return batch, weight
}

// commit sends batch until each of its calls has its own answer.
func (b *Batcher) commit(batch []*call) {
	// No result comes after a container's, so the calls that need theirs go first.
	slices.SortStableFunc(batch, func(x, y *call) int { return x.rank() - y.rank() })
	for rollbacks := 0; len(batch) > 0; rollbacks++ {
		if rollbacks == rollbacksBeforeSplit && len(batch) > 1 {
			var half sync.WaitGroup
			half.Go(func() { b.commit(batch[:len(batch)/2]) })
			b.commit(batch[len(batch)/2:])
			half.Wait()
			return
		}
		b.session.Ready(len(batch))
		batch = slices.DeleteFunc(batch, (*call).backsOut)
		if len(batch) == 0 {
			return
		}
		var ops []zkconn.Op
		var list []string
		for _, c := range batch {
			ops = append(ops, c.Ops...)
			if c.List && (!c.Shared || !slices.Contains(list, c.Queue)) {
				list = append(list, c.Queue)
			}
		}
		result, err := b.session.Send(ops, list)
		result.Crowded = len(batch) > fewWrites
		batch = answer(batch, result, err)
	}
}

func (c *call) rank() int {
	if slices.ContainsFunc(c.Ops, func(op zkconn.Op) bool { return op.Type == zkconn.CreateContainer }) {
		return 1
	}
	return 0
}

// answer gives each call its share of the outcome, and returns those that were
// rolled back for another's fault.
func answer(batch []*call, result zkconn.Result, err error) (again []*call) {
	blamed := result.Failed >= 0 && !errors.Is(err, zkconn.ErrInterrupted)
	end := 0
	for _, c := range batch {
		start := end
		end += len(c.Ops)
		if blamed && (result.Failed < start || result.Failed >= end) {
			again = append(again, c)
			continue
		}
		c.result, c.err = result, err
		c.result.Names = result.Names[min(start, len(result.Names)):min(end, len(result.Names))]
		if blamed {
			c.result.Failed -= start
		}
		close(c.done)
	}
	return again
}
