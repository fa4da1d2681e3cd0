package history

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

const grace = 10

// held is valid from one instant to another, and has an owner of its own.
func held(mode Mode, token int64, from, to Instant) Hold {
	return Hold{ID: int64(from), Owner: int64(from), Client: int(from), Mode: mode, Token: token, Granted: from, Until: to}
}

func with(h Hold, change func(*Hold)) Hold {
	change(&h)
	return h
}

func arrivals(n int) []Mark { return slices.Repeat([]Mark{{Step: Arrived, At: 1}}, n) }

func TestVerdicts(t *testing.T) {
	writer := held(Exclusive, 5, 10, 50)
	leases := func(n int, from Instant) Hold { return with(held(Leases, 0, from, 50), func(h *Hold) { h.Count = n }) }
	ticking := func(h Hold, tick int64) Hold { return with(h, func(h *Hold) { h.Tick = tick }) }
	nested := func(h Hold) Hold { return with(h, func(h *Hold) { h.Owner = writer.Owner }) }
	told := func(at Instant) Hold { return with(writer, func(h *Hold) { h.Told = at }) }
	for name, c := range map[string]struct {
		holds []Hold
		marks []Mark
		want  error
	}{
		"writers in turn":       {holds: []Hold{writer, held(Exclusive, 6, 51, 60)}},
		"writers together":      {holds: []Hold{writer, held(Exclusive, 6, 49, 60)}, want: ErrConflict},
		"unlocked early":        {holds: []Hold{with(writer, func(h *Hold) { h.Released = 20 }), held(Exclusive, 6, 21, 60)}},
		"readers together":      {holds: []Hold{held(Shared, 6, 10, 50), held(Shared, 5, 20, 60)}},
		"reader beside writer":  {holds: []Hold{writer, held(Shared, 6, 20, 30)}, want: ErrConflict},
		"downgrade":             {holds: []Hold{writer, nested(held(Shared, 5, 20, 60))}},
		"nested with new token": {holds: []Hold{writer, nested(held(Shared, 6, 20, 60))}, want: ErrToken},
		"token repeated":        {holds: []Hold{writer, held(Exclusive, 5, 51, 60)}, want: ErrToken},
		"reader below writer":   {holds: []Hold{writer, held(Shared, 4, 51, 60)}, want: ErrToken},
		"all leases":            {holds: []Hold{leases(Capacity-1, 10), leases(1, 20)}},
		"one lease more":        {holds: []Hold{leases(Capacity, 10), leases(1, 20)}, want: ErrCapacity},
		"next tick":             {holds: []Hold{ticking(writer, 1), ticking(held(Exclusive, 6, 51, 60), 2)}},
		"same tick":             {holds: []Hold{ticking(writer, 1), ticking(held(Exclusive, 6, 51, 60), 1)}, want: ErrTick},
		"wait before set":       {holds: []Hold{held(Raised, 0, 10, 50)}, marks: []Mark{{Step: Passed, Called: 5, At: 20}}},
		"wait cut short":        {holds: []Hold{held(Raised, 0, 10, 50)}, marks: []Mark{{Step: Passed, Called: 15, At: 20}}, want: ErrEarly},
		"quorum":                {holds: []Hold{held(Member, 0, 10, 50)}, marks: arrivals(Quorum)},
		"one member short":      {holds: []Hold{held(Member, 0, 10, 50)}, marks: arrivals(Quorum - 1), want: ErrEarly},
		"leave cut short":       {holds: []Hold{held(Member, 0, 10, 50)}, marks: append(arrivals(Quorum), Mark{Step: Left, Called: 15, At: 20}), want: ErrEarly},
		"told in time":          {holds: []Hold{told(41), held(Exclusive, 6, 51, 60)}},
		"told late":             {holds: []Hold{told(42), held(Exclusive, 6, 51, 60)}, want: ErrLate},
	} {
		t.Run(name, func(t *testing.T) {
			log := NewLog(grace)
			for _, h := range c.holds {
				log.Hold(h)
			}
			for _, m := range c.marks {
				log.Mark(m)
			}
			require.ErrorIs(t, log.Check(), c.want)
		})
	}
}

func TestTokensRiseFromOneCheckToTheNext(t *testing.T) {
	log := NewLog(grace)
	log.Hold(held(Exclusive, 5, 10, 20))
	require.NoError(t, log.Check())
	log.Hold(held(Exclusive, 4, 30, 40))
	require.ErrorIs(t, log.Check(), ErrToken)
}

func TestForcedExpiryExcusesOnlyItsSession(t *testing.T) {
	for expired, want := range []error{nil, ErrConflict} {
		log := NewLog(grace)
		log.Expiring(10, expired)
		now := Now()
		log.Hold(held(Exclusive, 5, 10, now+50))
		log.Hold(held(Exclusive, 6, now+1, now+60))
		require.ErrorIs(t, log.Check(), want)
	}
}
