//go:build linux

package chaos

import (
	"errors"
	"syscall"
	"time"

	"github.com/zkrecipes/zkrecipes/integration/chaos/internal/history"
	"github.com/zkrecipes/zkrecipes/integration/chaos/internal/worker"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// errMissed means that a fault found nothing to hit, and does not count.
var errMissed = errors.New("missed")

// A clientFault hits one seat, and returns once it is undone.
type clientFault struct {
	name   string
	inject func(s *seat, length time.Duration) error
}

var (
	drop = clientFault{"drop", func(s *seat, length time.Duration) error {
		s.link.Drop()
		time.Sleep(length)
		s.link.Heal()
		return nil
	}}
	clientFaults = []clientFault{
		drop,
		// Each round has one that outlasts the session, since that is what tests the lease.
		{"long drop", func(s *seat, _ time.Duration) error { return drop.inject(s, worker.Timeout*3/2) }},
		{"reset", func(s *seat, _ time.Duration) error {
			s.link.Reset()
			return nil
		}},
		{"refuse", func(s *seat, length time.Duration) error {
			s.link.Refuse()
			time.Sleep(length)
			s.link.Heal()
			return nil
		}},
		{"delay", func(s *seat, length time.Duration) error {
			s.link.Delay(length / 6) // on either side of the T/6 at which a client hangs up
			time.Sleep(worker.Timeout)
			s.link.Delay(0)
			return nil
		}},
		{"lose create reply", loseReply(zktest.Create)},
		{"lose delete reply", loseReply(zktest.Delete)},
		{"lose set reply", loseReply(zktest.SetData)},
		{"lose list reply", loseReply(zktest.List)},
		{"expire", (*seat).expire},
		{"kill -9", (*seat).replace},
		{"SIGSTOP", (*seat).pause},
	}
)

func loseReply(kind zktest.Request) func(*seat, time.Duration) error {
	return func(s *seat, _ time.Duration) error {
		select {
		case <-s.link.LoseReply(kind):
			return nil
		case <-time.After(2 * worker.Timeout):
			return errMissed
		}
	}
}

// expire waits for a fresh lease, which tells it which session it is about to end.
func (s *seat) expire(time.Duration) error {
	for deadline := time.Now().Add(2 * worker.Timeout); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if h := s.client.latest.Load(); h != nil && h.Until > history.Now()+worker.Timeout/2 && h.Session != s.expired {
			s.run.log.Expiring(h.Client, h.Session)
			s.expired = h.Session
			return s.link.Expire()
		}
	}
	return errMissed
}

func (s *seat) replace(time.Duration) error {
	if err := s.client.kill(); err != nil {
		return err
	}
	if err := s.fill(); err != nil {
		return err
	}
	return s.client.begin(worker.Work)
}

func (s *seat) pause(length time.Duration) error {
	defer s.run.log.Paused(s.client.number, history.Now())
	if err := s.client.process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	time.Sleep(length)
	return s.client.process.Signal(syscall.SIGCONT)
}

// A serverFault and its undoing.
type serverFault struct {
	name     string
	do, undo func(*zktest.Server) error
	restarts bool
	targets  []target
}

var (
	// Without a quorum no znode can be relinked, so this fault never hits a majority.
	snapshotAndStop = serverFault{"snapshot and stop", func(s *zktest.Server) error {
		return errors.Join(s.RunDuringSnapshot(func() { time.Sleep(2 * time.Second) }), s.Stop())
	}, (*zktest.Server).Start, true, []target{aFollower, theLeader}}

	serverFaults = []serverFault{
		{"stop", (*zktest.Server).Stop, (*zktest.Server).Start, true, targets},
		{"pause", (*zktest.Server).Pause, (*zktest.Server).Resume, false, targets},
		{"isolate", (*zktest.Server).Isolate, (*zktest.Server).Rejoin, false, targets},
		snapshotAndStop,
	}
)

// A target is whom a serverFault hits.
type target struct {
	name             string
	leader, follower bool
}

var (
	aFollower = target{name: "follower", follower: true}
	theLeader = target{name: "leader", leader: true}
	targets   = []target{aFollower, aFollower, aFollower, theLeader, theLeader, {"majority", true, true}}
)

func (f serverFault) inject(r *run, whom target, length time.Duration) error {
	e := r.ensemble
	leader, err := e.Leader()
	if err != nil {
		return err
	}
	var victims []*zktest.Server
	if whom.follower {
		followers, err := e.Followers()
		if err != nil {
			return err
		}
		victims = followers[:1]
	}
	if whom.leader {
		victims = append(victims, leader)
	}
	for _, s := range victims {
		err = errors.Join(err, f.do(s))
	}
	time.Sleep(length)
	for _, s := range victims {
		err = errors.Join(err, f.undo(s))
	}
	if err == nil && f.restarts {
		return r.compareTrees()
	}
	return err
}
