package batch

// Party is writes of several goroutines that wait for each other, so as to go in one transaction.
// Each still has its own outcome. A nil Party or Seat waits for nobody.
type Party struct {
	batcher *Batcher
	missing int // the seats still empty, and one until Close; guarded by batcher.mu
}

// Seat is one write's part in a party. It must go into a Write, or else be vacated.
type Seat struct {
	party  *Party
	filled bool
}

// Party starts a party, which the caller must close.
func (b *Batcher) Party() *Party { return &Party{batcher: b, missing: 1} }

// Seat adds a seat to p, if that is a party of b's.
func (b *Batcher) Seat(p *Party) *Seat {
	if p == nil || p.batcher != b {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	p.missing++
	return &Seat{party: p}
}

// Close says that no more seats will be added.
func (p *Party) Close() {
	if p != nil {
		(&Seat{party: p}).Vacate()
	}
}

// Vacate says that the seat's write is not coming, unless it has come.
func (s *Seat) Vacate() {
	if s == nil {
		return
	}
	b := s.party.batcher
	b.mu.Lock()
	defer b.mu.Unlock()
	if !s.filled {
		s.fill()
		b.start()
	}
}

func (s *Seat) fill() {
	if s != nil && !s.filled {
		s.filled = true
		s.party.missing--
	}
}

func (s *Seat) waits() bool { return s != nil && s.party.missing > 0 }
