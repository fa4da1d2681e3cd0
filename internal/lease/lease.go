// Package lease works out an instant before which a ZooKeeper session certainly
// has not expired. It reads no clock and does no I/O; docs/architecture.md
// gives the argument.
//
// Two sequences on one connection prove that the session lives until T after
// their start, where T is the session timeout:
//
//   - two answered requests, a pause of T/3, an answered sync, a committed write;
//   - the handshake and a committed write.
package lease

import "time"

// Timeout is the negotiated session timeout, T. Every other period derives from it.
type Timeout time.Duration

// Round is the period of lease rounds. Three of them are the gap and a round trip of up to T/24.
func (t Timeout) Round() time.Duration { return time.Duration(t) / 8 }

// Slack is how long a round waits for one of a busy session's own writes to end it.
func (t Timeout) Slack() time.Duration { return time.Duration(t) / 40 }

// Silence is how long a server may say nothing while it owes an answer.
func (t Timeout) Silence() time.Duration { return time.Duration(t) / 6 }

// Grace is how long a holder has to stop, and how long Unlock waits.
func (t Timeout) Grace() time.Duration { return time.Duration(t) / 10 }

// Notice is how long before the lease's end holders are told: Grace, and some
// room for a late timer.
func (t Timeout) Notice() time.Duration { return t.Grace() + time.Duration(t)/50 }

// gap is the time within which the leader has pinged each follower.
func (t Timeout) gap() time.Duration { return time.Duration(t) / 3 }

// span is T, less 1% for clocks that run at different rates.
func (t Timeout) span() time.Duration { return time.Duration(t - t/100) }

// Lease collects what one session's requests have proved. The zero value has proved nothing.
type Lease struct {
	timeout Timeout
	until   time.Time
	touches []touch // on this connection, oldest first
	next    Proof
}

type touch struct{ sent, answered time.Time }

// Proof lacks only its last step, a committed write.
type Proof struct {
	link  int
	since time.Time
	// A resumed session's handshake can race with its expiry and seem to count.
	doubtful bool
}

// Timeout is the smallest timeout that a server has granted.
func (l *Lease) Timeout() Timeout { return l.timeout }

// Until is the lease's end.
func (l *Lease) Until() time.Time { return l.until }

// LastsARound reports whether holders would still be untroubled when the next round is due.
func (l *Lease) LastsARound(now time.Time) bool {
	return l.until.Sub(now) > l.timeout.Notice()+l.timeout.Round()
}

// Connected records the handshake of connection number link, counted from 1.
func (l *Lease) Connected(link int, dialed time.Time, granted Timeout) {
	resumed := l.timeout != 0
	if !resumed || granted < l.timeout {
		l.timeout = granted
	}
	l.touches = nil
	l.next = Proof{link: link, since: dialed, doubtful: resumed}
}

// Touched records two requests, by the first one's send and the second
// one's answer. It takes two because a follower can lose one touch.
func (l *Lease) Touched(sent, answered time.Time) {
	l.touches = append(l.touches, touch{sent, answered})
}

// Synced records the answer to a sync that was sent at the given time.
func (l *Lease) Synced(sent time.Time) {
	for len(l.touches) > 0 && sent.Sub(l.touches[0].answered) >= l.timeout.gap() {
		if since := l.touches[0].sent; since.After(l.next.since) { // rounds that overlap may report out of order
			l.next = Proof{link: l.next.link, since: since}
		}
		l.touches = l.touches[1:]
	}
}

// Pending returns what a write would prove if it were sent from now on.
func (l *Lease) Pending() Proof { return l.next }

// Committed records that a write, sent on connection link after p was taken, was
// committed by now. It reports whether the lease grew.
func (l *Lease) Committed(p Proof, link int, now time.Time) bool {
	if link != p.link {
		return false
	}
	if p.doubtful && !now.Before(l.until) {
		// The lease had run out, so it takes a second write to be sure.
		if p == l.next {
			l.next.doubtful = false
		}
		return false
	}
	until := p.since.Add(l.timeout.span())
	if !until.After(l.until) {
		return false
	}
	l.until = until
	return true
}
