package history

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

// Log is the history since the last Check. It is safe for concurrent use.
type Log struct {
	grace time.Duration

	mu       sync.Mutex
	holds    map[int64]*Hold
	marks    []*Mark
	expiries map[session]Instant
	pauses   []pause
	carried  map[string]state // by lock, so that tokens must rise from one Check to the next
	tally    Tally
}

type session struct{ client, number int }

type pause struct {
	client   int
	from, to Instant
}

// NewLog returns a log in which a holder is due this much warning of a rival's grant.
func NewLog(grace time.Duration) *Log {
	return &Log{
		grace: grace, holds: map[int64]*Hold{}, expiries: map[session]Instant{}, carried: map[string]state{},
		tally: Tally{Holds: map[string]int{}, Steps: map[Step]int{}, Joined: map[Mode]int{}, Losses: map[Loss]int{}},
	}
}

// Hold records a hold, in place of any earlier report of it.
func (l *Log) Hold(h Hold) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.holds[h.ID] = &h
}

// Mark records a step at a barrier.
func (l *Log) Mark(m Mark) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.marks = append(l.marks, &m)
}

// Expiring voids a session's lease from now on: no lease covers an expiry by force.
func (l *Log) Expiring(client, number int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := session{client, number}
	l.expiries[key] = cmp.Or(l.expiries[key], Now())
}

// Paused records that a client could not be told anything between from and now.
func (l *Log) Paused(client int, from Instant) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pauses = append(l.pauses, pause{client, from, Now()})
}

// Check judges the history, adds it to the tally and forgets it. Call it when no
// live client holds anything.
func (l *Log) Check() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	holds := slices.SortedFunc(maps.Values(l.holds), func(a, b *Hold) int { return cmp.Compare(a.Granted, b.Granted) })
	for _, h := range holds {
		h.revoked = l.expiries[session{h.Client, h.Session}]
	}
	var violations []error
	for path, changes := range changesOf(holds, l.marks) {
		end, err := checkPath(path, l.carried[path], changes)
		violations = append(violations, err)
		if end.highest > 0 {
			l.carried[path] = end
		}
	}
	l.tally.count(holds, l.marks)
	violations = append(violations, l.checkWarnings(holds))
	clear(l.holds)
	clear(l.expiries)
	l.marks, l.pauses = nil, nil
	return errors.Join(violations...)
}

// Tally returns the counts of all that has been checked. They change with the next Check.
func (l *Log) Tally() Tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tally
}
