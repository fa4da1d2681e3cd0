package worker

import (
	"context"
	"strconv"
	"time"

	"github.com/zkrecipes/zkrecipes/integration/chaos/internal/history"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/multilock"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/recipes/rwlock"
	"github.com/zkrecipes/zkrecipes/recipes/semaphore"
)

const (
	mutexPath     = Root + "/mutex"
	rwPath        = Root + "/rw"
	semaphorePath = Root + "/semaphore"
	// There are so many keys that most calls create their path, and some race for it.
	keys = 12
)

// held is a hold that is being tracked.
type held struct {
	*recipes.Hold
	tracker *tracker
}

type acquire func(context.Context) (*recipes.Hold, error)

// take returns nil if the call fails. One that may only wait is allowed no error at all.
func (a *actor) take(ctx context.Context, call acquire, record history.Hold, allowed ...error) *held {
	h, err := call(ctx)
	if !a.ok(err, allowed...) {
		return nil
	}
	record.Token, record.Node = h.Token(), h.Node()
	return &held{h, a.track(h, record)}
}

// nest re-enters outer, which may be nil.
func (a *actor) nest(outer *held, call acquire, record history.Hold) *held {
	if outer == nil {
		return nil
	}
	record.Owner = outer.tracker.owner
	return a.take(outer.Context(), call, record, recipes.ErrLost)
}

// use works under each hold in turn and unlocks it. It reports whether all were granted.
func (a *actor) use(holds ...*held) bool {
	all := true
	for _, h := range holds {
		all = all && h != nil
		if h != nil {
			a.work()
			a.release(h)
		}
	}
	return all
}

// release unlocks h, which may be nil.
func (a *actor) release(h *held) {
	if h != nil {
		h.tracker.release()
		a.ok(h.Unlock(), recipes.ErrLost)
	}
}

func (a *actor) work() { time.Sleep(a.upTo(20 * time.Millisecond)) }

func exclusive(path string) history.Hold { return history.Hold{Path: path, Mode: history.Exclusive} }
func shared(path string) history.Hold    { return history.Hold{Path: path, Mode: history.Shared} }

func (a *actor) keyPath() string { return Root + "/keys/" + strconv.Itoa(a.rand.IntN(keys)) }

// anyLock picks a way to wait for a lock or for leases, with its Try method.
func (a *actor) anyLock() (wait, try acquire, _ history.Hold) {
	m, rw := mutex.New(a.session, mutexPath), rwlock.New(a.session, rwPath)
	switch a.rand.IntN(4) {
	case 0:
		return m.Lock, m.TryLock, exclusive(mutexPath)
	case 1:
		return rw.Lock, rw.TryLock, exclusive(rwPath)
	case 2:
		return rw.RLock, rw.TryRLock, shared(rwPath)
	}
	return a.anyLeases()
}

func (a *actor) anyLeases() (wait, try acquire, _ history.Hold) {
	s, count := semaphore.New(a.session, semaphorePath, history.Capacity), 1+a.rand.IntN(2)
	return func(ctx context.Context) (*recipes.Hold, error) { return s.Acquire(ctx, count) },
		func(ctx context.Context) (*recipes.Hold, error) { return s.TryAcquire(ctx, count) },
		history.Hold{Path: semaphorePath, Mode: history.Leases, Count: count}
}

func (a *actor) lock() bool {
	return a.use(a.take(context.Background(), mutex.New(a.session, mutexPath).Lock, exclusive(mutexPath)))
}

func (a *actor) keyed() bool {
	path := a.keyPath()
	return a.use(a.take(context.Background(), mutex.New(a.session, path).Lock, exclusive(path)))
}

func (a *actor) read() bool {
	return a.use(a.take(context.Background(), rwlock.New(a.session, rwPath).RLock, shared(rwPath)))
}

func (a *actor) write() bool {
	return a.use(a.take(context.Background(), rwlock.New(a.session, rwPath).Lock, exclusive(rwPath)))
}

func (a *actor) semaphore() bool {
	wait, _, record := a.anyLeases()
	return a.use(a.take(context.Background(), wait, record))
}

func (a *actor) try() bool {
	time.Sleep(a.upTo(beat)) // on the beat everything is busy
	_, try, record := a.anyLock()
	return a.use(a.take(context.Background(), try, record, recipes.ErrBusy, recipes.ErrUnavailable))
}

// cancel gives up after anything from a millisecond, in the create, to half a second, in the queue.
func (a *actor) cancel() bool {
	patience := time.Millisecond << a.rand.IntN(10)
	if a.shift.proving.Load() {
		patience = Timeout
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	wait, _, record := a.anyLock()
	return a.use(a.take(ctx, wait, record, context.DeadlineExceeded))
}

func (a *actor) reenter() bool {
	call, record := acquire(mutex.New(a.session, mutexPath).Lock), exclusive(mutexPath)
	if a.rand.IntN(2) == 0 {
		call, record = rwlock.New(a.session, rwPath).RLock, shared(rwPath)
	}
	outer := a.take(context.Background(), call, record)
	inner := a.nest(outer, call, record)
	if a.rand.IntN(2) == 0 {
		return a.use(outer, inner)
	}
	return a.use(inner, outer)
}

func (a *actor) downgrade() bool {
	rw := rwlock.New(a.session, rwPath)
	write := a.take(context.Background(), rw.Lock, exclusive(rwPath))
	return a.use(write, a.nest(write, rw.RLock, shared(rwPath)))
}

func (a *actor) multilock() bool {
	key := a.keyPath()
	records := []history.Hold{exclusive(mutexPath), exclusive(key), shared(rwPath)}
	members := []multilock.Member{multilock.Exclusive(mutexPath), multilock.Exclusive(key), multilock.Shared(rwPath)}
	a.rand.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	h, err := multilock.New(a.session, members).Lock(context.Background())
	if !a.ok(err) {
		return false
	}
	trackers := make([]*tracker, len(records))
	for i, record := range records {
		record.Token = h.Token(record.Path)
		trackers[i] = a.track(h, record)
	}
	a.work()
	for _, t := range trackers {
		t.release()
	}
	return a.ok(h.Unlock(), recipes.ErrLost)
}
