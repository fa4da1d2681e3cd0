package once

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/batch"
	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/internal/tick"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
)

// conclude sets the state of the claim made at p, unless a later claim has replaced it. It
// needs no lock, so it works after a loss too.
func (j *Job) conclude(p *queue.Place, state tick.State, exitCode int) {
	store := func(ctx context.Context, zk *supervisor.ZKSession) error {
		for {
			last, err := j.read(ctx, zk.Conn)
			if err != nil || last.Node != p.Name || last.State == state {
				return err
			}
			claim := last.Claim
			claim.State, claim.ExitCode = state, exitCode
			_, err = zk.Commit(ctx, batch.Write{Ops: []zkconn.Op{j.replace(last, claim)}})
			if !zkconn.OutOfDate(err) {
				return err
			}
		}
	}
	// The claim's own session first: that one still serves while Close waits for holders.
	err := store(context.Background(), p.ZK)
	if errs.Outage(err) {
		err = j.engine.Supervisor().Block(context.Background(), store)
	}
	if err != nil && state != tick.Withdrawn {
		j.engine.Supervisor().Report("could not record how a tick ended", j.request.Path, err)
	}
}

// stored is the claim node. It is zero if the job has never run.
type stored struct {
	tick.Claim
	stat zkconn.Stat
}

func (j *Job) claimPath() string { return j.request.Path + "/" + order.OnceClaim }

// ended is when the outcome was recorded, or zero.
func (s stored) ended() time.Time {
	if s.State == tick.Running || s.State == tick.Crashed || !s.Ended.IsZero() {
		return s.Ended
	}
	return s.stat.Modified
}

// amend is replace, for a change that says nothing new about the run.
func (j *Job) amend(last stored, claim tick.Claim) zkconn.Op {
	claim.Ended = last.ended().UTC()
	if claim.State == tick.Crashed {
		claim.State = tick.Running // as it is stored
	}
	return j.replace(last, claim)
}

func (j *Job) replace(last stored, claim tick.Claim) zkconn.Op {
	op := zkconn.Op{Type: zkconn.Set, Path: j.claimPath(), Data: claim.Encode(), Version: last.stat.Version}
	if last.Tick.IsZero() {
		op.Type, op.Relink = zkconn.CreatePersistent, true
	}
	return op
}

func (j *Job) read(ctx context.Context, conn *zkconn.Conn) (stored, error) {
	for orphan := (stored{}); ; {
		data, stat, err := conn.Get(ctx, j.claimPath())
		if errors.Is(err, zkconn.ErrNoNode) {
			return stored{}, nil
		} else if err != nil {
			return stored{}, err
		}
		last := stored{stat: stat}
		last.Claim, err = tick.Decode(data)
		if err != nil {
			return stored{}, fmt.Errorf("%w %q: %w", errs.ErrInvalidPath, j.claimPath(), err)
		}
		if last.State != tick.Running {
			return last, nil
		}
		if last.Node == orphan.Node {
			last.State = tick.Crashed
			return last, nil
		}
		if _, running, err := conn.Stat(ctx, j.request.Path+"/"+last.Node); running || err != nil {
			return last, err
		}
		orphan = last // read again: it may have finished between our two reads
	}
}
