package guard

import (
	"encoding/gob"
	"syscall"
	"time"
)

// The caller sends one plan and then instants, each a later end of the lease.
// It closes the pipe, or dies, to have the command stopped. The watchdog
// answers with reports. All of it is gob, which keeps arguments that are not
// UTF-8 intact.

// plan is not passed as arguments, or a "pkill -f" aimed at the command would
// hit its watchdog too.
type plan struct {
	Program    Program
	Grace      time.Duration
	Foreground bool
	LeaseEnd   instant
}

// report has one of its fields set.
type report struct {
	Started int // the command's pid, which is also its process group
	Stopped syscall.Signal
	Ended   *ending
}

type ending struct {
	Code      int
	Signal    syscall.Signal // that killed the command, if one did
	Expired   bool
	Survivors bool
	Unstarted *StartError
}

func (e *ending) err() error {
	switch {
	case e.Unstarted != nil:
		return e.Unstarted
	case e.Expired:
		return ErrExpired
	}
	return nil
}

// receive decodes values until the pipe closes.
func receive[T instant | report](dec *gob.Decoder) <-chan T {
	values := make(chan T)
	go func() {
		defer close(values)
		for {
			var v T
			if dec.Decode(&v) != nil {
				return
			}
			values <- v
		}
	}()
	return values
}

// instant is a reading of the machine's monotonic clock. A time left would
// grow stale in the pipe, and the wall clock can be set back.
type instant time.Duration

// The conversions read the two clocks in the order by which a pause between
// the readings makes the result early, never late.

func instantOf(t time.Time) instant {
	now := uptime()
	return instant(now + time.Until(t))
}

func (i instant) time() time.Time {
	now := time.Now()
	return now.Add(time.Duration(i) - uptime())
}
