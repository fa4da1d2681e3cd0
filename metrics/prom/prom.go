// Package prom reports a session's metrics to Prometheus. No label carries a path or
// any other text from users, so the number of series is fixed.
package prom

import (
	"math"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// Recorder is a metrics.Recorder and a prometheus.Collector. Use one for each session;
// to register several, give each a label with prometheus.WrapRegistererWith.
type Recorder struct {
	waits, holds       *prometheus.HistogramVec
	losses, reconnects *prometheus.CounterVec
	batches            prometheus.Histogram
	leaseEnd           atomic.Pointer[time.Time]
	all                []prometheus.Collector
}

// New returns a Recorder, to be registered and passed to session.WithMetrics.
func New() *Recorder {
	seconds := prometheus.ExponentialBuckets(0.0001, 4, 13) // to half an hour
	r := &Recorder{
		waits: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "zkrecipes_wait_seconds", Help: "Time spent acquiring.", Buckets: seconds,
		}, []string{"recipe", "acquired"}),
		holds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "zkrecipes_hold_seconds", Help: "Time from a grant to its release.", Buckets: seconds,
		}, []string{"recipe"}),
		losses: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "zkrecipes_losses_total", Help: "Holds lost.",
		}, []string{"recipe"}),
		reconnects: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "zkrecipes_reconnects_total", Help: "Connections after the first.",
		}, []string{"new_session"}),
		batches: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "zkrecipes_batch_size", Help: "Writes sent in one request.", Buckets: prometheus.ExponentialBuckets(1, 2, 10),
		}),
	}
	r.leaseEnd.Store(new(time.Time))
	lease := prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "zkrecipes_lease_left_seconds", Help: "Time until the lease ends; NaN while the session has no nodes and needs none.",
	}, r.leaseLeft)
	r.all = []prometheus.Collector{r.waits, r.holds, r.losses, r.reconnects, r.batches, lease}
	return r
}

func (r *Recorder) leaseLeft() float64 {
	end := *r.leaseEnd.Load()
	if end.IsZero() {
		return math.NaN() // 0 would trip an alert on every idle session
	}
	return max(0, time.Until(end).Seconds())
}

// Describe implements prometheus.Collector.
func (r *Recorder) Describe(out chan<- *prometheus.Desc) {
	for _, c := range r.all {
		c.Describe(out)
	}
}

// Collect implements prometheus.Collector.
func (r *Recorder) Collect(out chan<- prometheus.Metric) {
	for _, c := range r.all {
		c.Collect(out)
	}
}

// Waited implements metrics.Recorder.
func (r *Recorder) Waited(recipe string, d time.Duration, acquired bool) {
	r.waits.WithLabelValues(recipe, strconv.FormatBool(acquired)).Observe(d.Seconds())
}

// Held implements metrics.Recorder.
func (r *Recorder) Held(recipe string, d time.Duration) {
	r.holds.WithLabelValues(recipe).Observe(d.Seconds())
}

// Lost implements metrics.Recorder.
func (r *Recorder) Lost(recipe string) { r.losses.WithLabelValues(recipe).Inc() }

// Reconnected implements metrics.Recorder.
func (r *Recorder) Reconnected(newSession bool) {
	r.reconnects.WithLabelValues(strconv.FormatBool(newSession)).Inc()
}

// LeaseRenewed implements metrics.Recorder.
func (r *Recorder) LeaseRenewed(until time.Time) { r.leaseEnd.Store(&until) }

// Batched implements metrics.Recorder.
func (r *Recorder) Batched(writes int) { r.batches.Observe(float64(writes)) }
