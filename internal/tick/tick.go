// Package tick decides which tick a call belongs to, and whether that tick is still
// to be run. It also has schedules, and the stored form of a claim. It does no I/O.
package tick

import "time"

const (
	maxSkew = 5 * time.Minute
	// A firing may be early or late by one such part of the period.
	parts = 12
)

// Call is a call for a job, at the moment that it looks at the last claim.
type Call struct {
	// Schedule is the job's own. Without one, an outside scheduler fires about once in each Period.
	Schedule Schedule
	// Spec is the text of Schedule.
	Spec string
	// Period is zero for a schedule that has none.
	Period time.Duration
	Retry  bool
	// Host is when the call was made, by the host's clock.
	Host time.Time
	// Created is when the call's node was, by the ensemble's clock.
	Created time.Time
	// Queued is how long after the call its node was known to exist, and Waited how long ago the call was.
	Queued, Waited time.Duration
}

// Verdict is what a call should do.
type Verdict int

// The verdicts.
const (
	// Claimed means that there is nothing to do.
	Claimed Verdict = iota
	// Due means to store the claim and run.
	Due
	// Undecided means that the tick is running, and is the call's to take over if that fails.
	Undecided
	// Record is Claimed, after storing the claim: it now says that calls are frequent.
	Record
)

// Skew is what to add to the host's clock, or 0 if that is near the ensemble's.
//
// A clock that is near decides by itself: a scheduler fires on the boundary by that clock,
// and any other would put some hosts' calls in the tick before.
func (c Call) Skew() time.Duration {
	period := c.Period
	if period == 0 {
		next := c.Schedule.Next(c.Created)
		period = c.Schedule.Next(next).Sub(next)
	}
	// An outage may lie between the call and its node, so the ensemble's clock only brackets the call.
	tolerance, earliest := min(period/2, maxSkew), c.Created.Add(-c.Queued)
	if c.Host.Before(earliest.Add(-tolerance)) || c.Host.After(c.Created.Add(tolerance)) {
		return earliest.Sub(c.Host)
	}
	return 0
}

// Decide compares the call with the last claim. With Due it returns the new claim, without
// its claimant, and with Record the last one, amended.
func (c Call) Decide(last Claim) (Verdict, Claim) {
	at := c.Host.Add(c.Skew()).UTC()
	if c.overrules(last) {
		last = Claim{}
	}
	verdict, claim := c.decideAt(at, last)
	if verdict != Due {
		return verdict, claim
	}
	// After a stall, the call stands for the newest firing. The others that wait then find theirs claimed.
	newest := at.Add(c.Waited)
	if c.Schedule == nil {
		newest = at.Add(c.Waited.Truncate(c.Period))
	}
	return c.decideAt(newest, last)
}

// overrules reports whether last was made while the ensemble's clock was well ahead. It must
// not block the job for good, but it takes two clocks to say so.
func (c Call) overrules(last Claim) bool {
	now := c.Created.Add(c.Waited)
	return last.Tick.Sub(now)-maxSkew > c.Period && last.Started.After(now) && c.Skew() == 0
}

func (c Call) decideAt(at time.Time, last Claim) (Verdict, Claim) {
	claim := Claim{State: Running, Attempt: 1, Period: c.Period, Scheduled: c.Schedule != nil, Spec: c.Spec}
	var order int // of the call's tick against the last claim's
	if c.Schedule != nil {
		claim.Tick = Latest(c.Schedule, at).UTC()
		claim.Called, order = claim.Tick, c.compareInstant(claim.Tick, last)
	} else {
		claim.Called = at
		claim.Tick, order = c.compareFiring(at, last)
	}
	if order > 0 || last.Tick.IsZero() {
		return Due, claim
	}
	frequent := c.Schedule == nil && order == 0 && at.Sub(last.called()) > c.Period/parts
	news := frequent && !last.Frequent
	last.Frequent = last.Frequent || frequent
	switch {
	case order < 0:
	case last.State == Withdrawn, c.Retry && last.State != Running && last.State != Succeeded:
		return Due, last.Again()
	case c.Retry && last.State == Running:
		return Undecided, last
	case news:
		return Record, last
	}
	return Claimed, last
}

// compareInstant places an instant of the job's own schedule against the last claim.
func (c Call) compareInstant(tick time.Time, last Claim) (order int) {
	if last.Scheduled || c.Period != 0 && last.Period == c.Period {
		return tick.Compare(last.Tick)
	}
	// A host that still has an outside scheduler numbers its ticks in another way, so go by when it called.
	gap := tick.Sub(Latest(c.Schedule, tick.Add(-1)))
	if last.called().Before(tick.Add(-min(gap/parts, maxSkew))) {
		return 1
	} else if last.called().Before(c.Schedule.Next(tick)) {
		return 0
	}
	return -1
}

// compareFiring returns the tick of an outside scheduler's call, and places it against the last claim.
func (c Call) compareFiring(at time.Time, last Claim) (tick time.Time, order int) {
	grid, part := Every(c.Period), c.Period/parts
	tick, lastTick, near := grid.start(at), last.Tick, part
	if last.Scheduled && last.Period == 0 || last.Period != 0 && last.Period != c.Period { // the schedule has been changed
		lastTick = grid.start(last.called())
		if last.Period != 0 {
			near = min(part, last.Period/parts)
		}
	}
	since := at.Sub(last.called())
	switch {
	case since.Abs() < near: // the same firing, on another host or across a boundary
		return last.Tick, 0
	case tick.Equal(lastTick) && !last.Frequent && !last.Scheduled && since >= c.Period-part && at.Sub(tick) >= c.Period-part:
		return tick.Add(c.Period), 1 // the next firing, a little early
	}
	return tick, tick.Compare(lastTick)
}
