package queue

import (
	"hash/maphash"
	"sync"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/sweeper"
)

type guess uint8

const (
	isNew guess = iota
	isThere
	unsure // ask the server first
)

const (
	// After a surprise, this many unfamiliar paths in a row must agree before we guess again.
	agreeing = 24
	// Each of two generations remembers this many paths.
	generation = 1 << 14
)

// knownPaths remembers the paths that exist, and how unfamiliar ones have turned out.
// It only steers guesses, so a collision of hashes costs no more than a retry.
type knownPaths struct {
	mu        sync.Mutex
	existing  memory
	contended memory // at our last use
	trend     guess
	doubt     int
	seen      int // unfamiliar paths so far, up to agreeing: the first is no surprise
}

var seed = maphash.MakeSeed()

func (ps *knownPaths) guess(path string) (_ guess, known bool) {
	key := maphash.String(seed, path)
	ps.mu.Lock()
	defer ps.mu.Unlock()
	switch {
	case ps.existing.has(key):
		return isThere, true
	case ps.doubt > 0:
		return unsure, false
	}
	return ps.trend, false
}

// learn records that path exists now, and whether it had to be created.
func (ps *knownPaths) learn(path string, outcome guess, known bool) {
	key := maphash.String(seed, path)
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if !known {
		ps.doubt = max(0, ps.doubt-1)
		if outcome != ps.trend {
			ps.trend, ps.doubt = outcome, ps.seen
		}
		ps.seen = min(agreeing, ps.seen+1)
	}
	ps.existing.add(key)
}

func (ps *knownPaths) noteContention(path string, contended bool) {
	key := maphash.String(seed, path)
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if contended {
		ps.contended.add(key)
	} else {
		ps.contended.forget(key)
	}
}

func (ps *knownPaths) wasContended(path string) bool {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return ps.contended.has(maphash.String(seed, path))
}

// memory is a set that forgets its oldest members, and those added over sweeper.IdleTimeout
// ago: by then their paths may have been deleted.
type memory struct{ recent, older map[uint64]int64 } // the values are Unix seconds

func (m *memory) has(key uint64) bool {
	added := max(m.recent[key], m.older[key])
	return added != 0 && time.Since(time.Unix(added, 0)) < sweeper.IdleTimeout
}

func (m *memory) add(key uint64) {
	if m.recent == nil || len(m.recent) >= generation {
		m.recent, m.older = map[uint64]int64{}, m.recent
	}
	m.recent[key] = time.Now().Unix()
}

func (m *memory) forget(key uint64) {
	delete(m.recent, key)
	delete(m.older, key)
}
