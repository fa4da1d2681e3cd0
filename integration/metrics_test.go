package integration

import (
	"math"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/metrics/prom"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

func TestEachCallIsMeasuredOnceUnderItsRecipesName(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, d *duel) {
		once := []string{d.name}
		holder, waiter := d.contend(d.ctx)
		since := time.Now()
		refused(d.ctx, t, d.call(d.b, recipes.WithMaxWait(0)), recipes.ErrBusy)
		atLeast := time.Since(since)
		d.delete(d.nodes()[0])
		d.takeOver(holder, waiter)
		testkit.Until(t, "the loss is reported", func() bool { return d.a.meter.read().lost != nil })

		a, b := d.a.meter.read(), d.b.meter.read()
		require.Equal(t, [][]string{once, nil, once, once}, [][]string{a.acquired, a.refused, a.held, a.lost})
		require.Equal(t, [][]string{once, once, once, nil}, [][]string{b.acquired, b.refused, b.held, b.lost})
		require.GreaterOrEqual(t, a.holds[0], atLeast)
		require.GreaterOrEqual(t, b.waits[1], atLeast)
	})
}

func TestReentryIsNotMeasured(t *testing.T) {
	s := begin(t)
	a := s.client()
	h := s.hold(a.rw().RLock)
	s.unlock(must(h.Context(), t, a.rw().RLock), h)
	require.Equal(t, []string{"read"}, a.meter.read().acquired)
	require.Equal(t, []string{"read"}, a.meter.read().held)
}

// scraped returns a client that reports to Prometheus, and a function that reads each
// series: its value, or the count of a histogram.
func (s *scene) scraped(options ...session.Option) (*client, func() map[string]float64) {
	recorder, registry := prom.New(), prometheus.NewPedanticRegistry()
	require.NoError(s.t, registry.Register(recorder))
	return s.client(append(options, session.WithMetrics(recorder))...), func() map[string]float64 {
		families, err := registry.Gather()
		require.NoError(s.t, err)
		series := map[string]float64{}
		for _, family := range families {
			for _, m := range family.GetMetric() {
				name := family.GetName()
				for _, label := range m.GetLabel() {
					name += " " + label.GetName() + "=" + label.GetValue()
				}
				series[name] = m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
			}
		}
		return series
	}
}

const leaseLeft = "zkrecipes_lease_left_seconds"

func TestPrometheusCountsWithNoSeriesPerPath(t *testing.T) {
	s := begin(t)
	a, scrape := s.scraped()
	holds := a.holdSubs(3)
	refused(s.ctx, t, a.mutexAt(s.sub(0)).TryLock, recipes.ErrBusy)
	s.unlock(holds[1:]...)
	a.reset()
	a.expire()
	testkit.Until(t, "the loss is counted", func() bool { return scrape()["zkrecipes_losses_total recipe=mutex"] > 0 })

	series := scrape()
	require.Positive(t, series["zkrecipes_batch_size"])
	delete(series, "zkrecipes_batch_size")
	delete(series, leaseLeft)
	require.Equal(t, map[string]float64{
		"zkrecipes_wait_seconds acquired=true recipe=mutex":  3,
		"zkrecipes_wait_seconds acquired=false recipe=mutex": 1,
		"zkrecipes_hold_seconds recipe=mutex":                2,
		"zkrecipes_losses_total recipe=mutex":                1,
		"zkrecipes_reconnects_total new_session=false":       1,
		"zkrecipes_reconnects_total new_session=true":        1,
	}, series)
}

func TestPrometheusShowsLeaseOnlyWhileThereAreNodes(t *testing.T) {
	s := begin(t)
	a, scrape := s.scraped(withShort)
	testkit.Until(t, "the idle session shows no lease", func() bool { return math.IsNaN(scrape()[leaseLeft]) })
	h := s.hold(a.mutex().Lock)
	require.InDelta(t, time.Until(h.ValidUntil()).Seconds(), scrape()[leaseLeft], short.Seconds()/2)
	a.link.Drop()
	testkit.Until(t, "the lease has run out", func() bool { return scrape()[leaseLeft] == 0 })
}
