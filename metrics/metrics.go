// Package metrics is the interface through which a session reports what it does.
// Pass a Recorder to session.WithMetrics; package metrics/prom has one for Prometheus.
// Pass a Tracer to session.WithTracer; package metrics/tracing has one for OpenTelemetry.
package metrics

import "time"

// Recorder receives a session's measurements. Its methods are called from many
// goroutines and must not block. A recipe is one of a few fixed names, such as
// "mutex", and never a path. Embed Nop to implement only some methods.
type Recorder interface {
	// Waited reports a finished attempt to acquire. Re-entry is not one.
	Waited(recipe string, d time.Duration, acquired bool)
	// Held reports the time from a grant to its Unlock.
	Held(recipe string, d time.Duration)
	// Lost reports a hold lost, when that is noticed.
	Lost(recipe string)
	// Reconnected reports a connection after the first, and whether it took a
	// new ZooKeeper session.
	Reconnected(newSession bool)
	// LeaseRenewed reports the lease's end after each write, and the zero time when the session
	// stops keeping one because it has no nodes.
	LeaseRenewed(until time.Time)
	// Batched reports how many callers' writes went in one request.
	Batched(writes int)
}

// Nop is a Recorder that does nothing.
type Nop struct{}

// Waited does nothing.
func (Nop) Waited(string, time.Duration, bool) {}

// Held does nothing.
func (Nop) Held(string, time.Duration) {}

// Lost does nothing.
func (Nop) Lost(string) {}

// Reconnected does nothing.
func (Nop) Reconnected(bool) {}

// LeaseRenewed does nothing.
func (Nop) LeaseRenewed(time.Time) {}

// Batched does nothing.
func (Nop) Batched(int) {}
