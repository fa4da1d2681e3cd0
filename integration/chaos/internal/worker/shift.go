package worker

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zkrecipes/zkrecipes/integration/chaos/internal/history"
)

// beat paces the jobs. All start on it, in every process, which is what makes calls
// contend, share nodes and fill batches at a low average load.
const beat = 700 * time.Millisecond

// A job makes one use of a recipe, and reports whether it got what it asked for.
type job struct {
	name       string
	goroutines int
	run        func(*actor) bool
	// partnered jobs go on until all have proved themselves, since they need each other.
	partnered bool
}

var jobs = []job{
	{name: "lock", goroutines: 3, run: (*actor).lock},
	{name: "keyed", goroutines: 4, run: (*actor).keyed},
	{name: "recreated path", goroutines: 2, run: (*actor).holdRecreatedPath},
	{name: "try", goroutines: 1, run: (*actor).try},
	{name: "cancel", goroutines: 2, run: (*actor).cancel},
	{name: "re-entry", goroutines: 1, run: (*actor).reenter},
	{name: "read", goroutines: 3, run: (*actor).read},
	{name: "write", goroutines: 1, run: (*actor).write},
	{name: "downgrade", goroutines: 2, run: (*actor).downgrade},
	{name: "multilock", goroutines: 1, run: (*actor).multilock},
	{name: "semaphore", goroutines: 2, run: (*actor).semaphore},
	{name: "election", goroutines: 3, run: (*actor).lead},
	{name: "once", goroutines: 1, run: (*actor).once},
	{name: "barrier", goroutines: 1, run: (*actor).wait},
	{name: "double barrier", goroutines: 2, run: (*actor).gather, partnered: true},
	{name: "update", goroutines: 3, run: (*actor).count},
	{name: "guarded write", goroutines: 2, run: (*actor).guard},
	{name: "register", goroutines: 1, run: (*actor).register},
	{name: "group", goroutines: 1, run: (*actor).belong},
	{name: "shards", goroutines: 1, run: (*actor).shard},
}

// A shift is the jobs of one round.
type shift struct {
	proving, stopping atomic.Bool
	unproven, running sync.WaitGroup
}

// An actor is one goroutine of a job.
type actor struct {
	*worker
	shift   *shift
	job     job
	index   int // within the job
	rand    *rand.Rand
	counter counter // of the job that updates
}

func (w *worker) startShift(round int) *shift {
	s := new(shift)
	seeds := rand.New(rand.NewPCG(w.Seed, uint64(w.Client<<32|round)))
	for _, j := range jobs {
		for i := range j.goroutines {
			a := &actor{worker: w, shift: s, job: j, index: i, rand: rand.New(rand.NewPCG(seeds.Uint64(), 0))}
			s.unproven.Add(1)
			s.running.Go(a.act)
		}
	}
	return s
}

func (s *shift) prove() {
	s.proving.Store(true)
	s.unproven.Wait()
}

// stop cancels nothing, so that a call that is stuck shows.
func (s *shift) stop() {
	s.stopping.Store(true)
	s.running.Wait()
}

func (a *actor) act() {
	for proven := false; !a.shift.stopping.Load() && (!proven || a.job.partnered); {
		time.Sleep(beat - history.Now()%beat)
		counts := a.shift.proving.Load()
		if a.job.run(a) && counts && !proven {
			proven = true
			a.shift.unproven.Done()
		}
	}
}

// upTo returns a random time below limit.
func (a *actor) upTo(limit time.Duration) time.Duration {
	return time.Duration(a.rand.Int64N(int64(limit)))
}

// ok reports whether a call succeeded, and complains of any error but the allowed.
func (a *actor) ok(err error, allowed ...error) bool {
	if err != nil && !slices.ContainsFunc(allowed, func(target error) bool { return errors.Is(err, target) }) {
		a.report(Report{Complaint: fmt.Sprintf("%s of client %d at %v: %v", a.job.name, a.Client, history.Now(), err)})
	}
	return err == nil
}
