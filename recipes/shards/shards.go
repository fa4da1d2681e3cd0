// Package shards splits a fixed number of shards among the instances that are running.
//
// The instances form a group and elect a leader, whose plan says who should work what. Each
// shard is an ordinary mutex, so not even a wrong or late plan gives it two owners. Counts settle
// within one of each other, and a join or leave moves only that instance's share.
//
// It is written with the public packages alone, as a recipe of your own would be.
package shards

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/group"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/znode"
)

// These limits keep the plan within the data of one node.
const (
	// MaxShards is the most shards on one path.
	MaxShards = 16_384
	// MaxInstances is the most instances that get shards. Any others stand by.
	MaxInstances = 4_096
)

var (
	// ErrMismatch means that the instances on the path have another number of shards.
	// To change the number, stop them all first.
	ErrMismatch = errors.New("instances disagree on the number of shards")
	// ErrMoved is the cause with which a function's context ends when its shard goes to another instance.
	ErrMoved = errors.New("the shard is wanted by another instance")
)

// Shards names a set of shards. It is safe for concurrent use, and each call to Run is an instance of its own.
type Shards struct {
	session  *session.Session
	path     string
	n        int
	members  *group.Group
	election *leader.Election
}

// New returns the shards 0 to n-1 at path. It does no I/O, and leaves a bad argument for Run to report.
func New(s *session.Session, path string, n int) *Shards {
	return &Shards{
		session: s, path: path, n: n,
		members:  group.New(s, recipes.Path(path, "members"), recipes.WithData([]byte(strconv.Itoa(n)))),
		election: leader.New(s, recipes.Path(path, "leader"), recipes.WithData(plan{Shards: n}.encode())),
	}
}

// Run calls work, in a goroutine of its own, for each shard that this instance owns. It goes on
// through outages and expiry.
//
// The context of work ends when the shard moves, when its hold is lost, and when Run stops. The shard is
// given up only after work has returned, and what it returns by then is discarded. To finish a step
// first, go on under h.Context(), which ends only on loss. After a loss, work is called again if the
// shard is still this instance's.
//
// If work returns nil earlier, the shard stays held. If it returns an error, Run stops and returns that.
// Run also stops when ctx ends, when the session is closed, and with [ErrMismatch]. It returns when
// every call of work has, and the instance has left.
func (s *Shards) Run(ctx context.Context, work func(ctx context.Context, shard int, h *recipes.Hold) error) error {
	switch {
	case s.n < 1 || s.n > MaxShards:
		return fmt.Errorf("%w: there can be 1 to %d shards, not %d", recipes.ErrInvalidArgument, MaxShards, s.n)
	case work == nil:
		return fmt.Errorf("%w: the function for the shards is nil", recipes.ErrInvalidArgument)
	}
	err := s.checkPeers(ctx)
	for errors.Is(err, recipes.ErrUnavailable) && ctx.Err() == nil {
		err = s.checkPeers(ctx)
	}
	if err != nil {
		return err
	}
	member, err := s.members.Join(ctx)
	if err != nil {
		return err
	}
	err = (&instance{Shards: s, name: member.Name(), work: work}).run(ctx)
	if stuck := member.Leave(); stuck != nil {
		return errors.Join(err, stuck)
	}
	return err
}

// checkPeers turns away a newcomer with another n before the others can notice it. Of
// instances that start together, those that disagree with the leader find out from its plan.
func (s *Shards) checkPeers(ctx context.Context) error {
	// The paths below it could be valid though this one is not.
	if err := znode.New(s.session, s.path).Sync(ctx); err != nil {
		return err
	}
	peers, err := s.members.Members(ctx)
	if err != nil || len(peers) == 0 || len(s.agreeing(peers)) > 0 {
		return err
	}
	return s.mismatch(peers[0].ID, string(peers[0].Data))
}

// agreeing returns the names of the members that have the same n.
func (s *Shards) agreeing(members []group.Info) (names []string) {
	for _, member := range members {
		if string(member.Data) == strconv.Itoa(s.n) {
			names = append(names, member.Name)
		}
	}
	return names
}

func (s *Shards) mismatch(id, theirs string) error {
	return fmt.Errorf("%w: at %q this one has %d, and %.80q has %.20q", ErrMismatch, s.path, s.n, id, theirs)
}

// pause waits for d, or until ctx ends.
func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
