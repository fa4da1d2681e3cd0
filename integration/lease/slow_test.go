package lease

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// The links of these tests are described at the default timeout.
const usual = session.DefaultTimeout

// A weather is what a link does to an idle hold.
type weather struct {
	name     string
	trip     time.Duration
	upset    func(*zktest.Link)
	promised bool // otherwise it is only measured, under -lease.runs
}

func outage(fault func(*zktest.Link), length time.Duration) func(*zktest.Link) {
	return func(l *zktest.Link) {
		fault(l)
		time.Sleep(length)
		l.Heal()
	}
}

func stalls(length, apart time.Duration) func(*zktest.Link) {
	return func(l *zktest.Link) {
		for range 4 {
			outage((*zktest.Link).Drop, length)(l)
			time.Sleep(apart)
		}
	}
}

var weathers = func() []weather {
	const ms = time.Millisecond
	all := []weather{
		{"silent for 1.9 s", 200 * ms, outage((*zktest.Link).Drop, 1900*ms), true},
		{"refused for 1.9 s", 200 * ms, outage((*zktest.Link).Refuse, 1900*ms), true},
		{"reset", 400 * ms, (*zktest.Link).Reset, true},
		{"reset", 667 * ms, (*zktest.Link).Reset, false},
		{"silent for 1.5 s, with 2 s between", 0, stalls(1500*ms, 2000*ms), true},
		{"silent for 1.5 s, with 2 s between", 200 * ms, stalls(1500*ms, 2000*ms), false},
		{"silent for 1.5 s in every 2 s", 0, stalls(1500*ms, 500*ms), false},
	}
	for _, trip := range []time.Duration{450, 667, 800, 900, 1000, 1100, 1250} {
		all = append(all, weather{"steady", trip * ms, func(*zktest.Link) {}, trip <= 667})
	}
	return all
}()

// survives opens a session on a link with this weather, which is upset after the given time.
func (w weather) survives(t *testing.T, after time.Duration) bool {
	link := ensemble.Link()
	defer link.Close()
	link.Delay(w.trip)
	s, err := session.Open(t.Context(), link.ConnectString())
	if !assert.NoError(t, err) {
		return false
	}
	defer s.Close()
	h, err := mutex.New(s, testkit.Path(t)).Lock(testkit.Context(t))
	if err != nil {
		return false
	}
	time.Sleep(after)
	w.upset(link)
	time.Sleep(usual)
	return h.Unlock() == nil
}

func TestHoldsSurviveSlowLinks(t *testing.T) {
	t.Parallel()
	var all sync.WaitGroup
	for _, w := range weathers {
		if !w.promised && *runs == holdersPerFault {
			continue
		}
		all.Go(func() {
			lost := make(chan bool, *runs)
			var holders sync.WaitGroup
			for i := range *runs {
				time.Sleep(100 * time.Millisecond)
				holders.Go(func() {
					// Once the lease rests on rounds, and at every stage of one.
					if !w.survives(t, usual*6/10+usual/8*time.Duration(i)/time.Duration(*runs)) {
						lost <- true
					}
				})
			}
			holders.Wait()
			report := fmt.Sprintf("round trip %v, %s: %d of %d holds lost", w.trip, w.name, len(lost), *runs)
			t.Log(report)
			assert.False(t, w.promised && len(lost) > 0, report)
		})
	}
	all.Wait()
}

func TestSlowClientHoldsOrStepsAside(t *testing.T) {
	t.Parallel()
	for _, trip := range []time.Duration{timeout / 10, timeout * 3 / 10} {
		t.Run(trip.String(), func(t *testing.T) {
			t.Parallel()
			link, path := ensemble.Link(), testkit.Path(t)
			t.Cleanup(link.Close)
			a := testkit.Open(t, link.ConnectString(), session.WithTimeout(timeout))
			// Little by little: a sudden rise is a silence, and only costs the connection.
			for delay := timeout / 100; delay <= trip; delay += timeout / 100 {
				link.Delay(delay)
				time.Sleep(timeout / 20)
			}
			time.Sleep(timeout)
			work := func(context.Context, *recipes.Hold) error { return nil }
			slow := testkit.Go(testkit.Context(t), func(ctx context.Context) (any, error) { return nil, mutex.New(a, path).Do(ctx, work) })
			testkit.NewWitness(t, ensemble.ConnectString()).AwaitNodes(path, 1)
			require.NoError(t, mutex.New(testkit.Open(t, ensemble.ConnectString()), path).Do(testkit.Context(t), work))
			if trip > timeout/10 {
				slow.Waits(t)
				require.ErrorContains(t, a.Health(), "too slowly")
				link.Delay(0)
			}
			slow.Succeeds(t)
			testkit.Until(t, "it is healthy", func() bool { return a.Health() == nil })
		})
	}
}
