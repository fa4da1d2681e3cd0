package tick

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// State is how far a claimed tick has got.
type State string

// The states that are stored, and Crashed, which is Running with the node gone.
const (
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Lost      State = "lost"
	Withdrawn State = "withdrawn"
	Crashed   State = "crashed"
)

const version = 1

// Claim is the one record that a job keeps: its latest tick. Later versions may add
// fields but not change these.
type Claim struct {
	Version int       `json:"v"`
	Tick    time.Time `json:"tick"`
	State   State     `json:"state"`
	Attempt int       `json:"attempt"`
	// Node is the name of the claimant's lock node, which is unique to the attempt.
	Node    string    `json:"node"`
	ID      string    `json:"id"`
	Host    string    `json:"host"`
	PID     int       `json:"pid"`
	Started time.Time `json:"started"`
	// ExitCode is that of a failed command.
	ExitCode int `json:"exit_code,omitempty"`

	// The first release stored none of the rest.

	// Called is the firing that first claimed the tick.
	Called time.Time `json:"called,omitzero"`
	// Period is the claimant's, if it has one.
	Period time.Duration `json:"period_ns,omitempty,string"`
	// Scheduled means that Tick is an instant of the job's own schedule.
	Scheduled bool `json:"scheduled,omitempty"`
	// Spec is that schedule, for those who show the job.
	Spec string `json:"spec,omitempty"`
	// Frequent means that a call has come between two firings, so the callers are not a regular schedule.
	Frequent bool `json:"frequent,omitempty"`
	// Ended is when the outcome was stored, if the node has been written again since.
	Ended time.Time `json:"ended,omitzero"`
}

func (c Claim) called() time.Time {
	if c.Called.IsZero() {
		return c.Started
	}
	return c.Called
}

// Next is the tick after this one, or zero if the claim does not give its schedule.
func (c Claim) Next() time.Time {
	schedule, _, err := Parse(c.Spec)
	if err != nil {
		return time.Time{}
	}
	return schedule.Next(c.Tick).UTC()
}

// Again is the claim of another attempt at the same tick, without its claimant.
func (c Claim) Again() Claim {
	return Claim{
		Tick: c.Tick, State: Running, Attempt: c.Attempt + 1,
		Called: c.called(), Period: c.Period, Scheduled: c.Scheduled, Spec: c.Spec, Frequent: c.Frequent,
	}
}

// Encode returns the stored form.
func (c Claim) Encode() []byte {
	c.Version = version
	data, _ := json.Marshal(c) // only a year past 9999 can fail
	return data
}

// Decode reads the stored form.
func Decode(data []byte) (Claim, error) {
	var c Claim
	if err := json.Unmarshal(data, &c); err != nil {
		return Claim{}, fmt.Errorf("not a tick claim: %w", err)
	}
	if c.Version < version || c.Tick.IsZero() {
		return Claim{}, errors.New("not a tick claim: it has no version or no tick")
	}
	return c, nil
}
