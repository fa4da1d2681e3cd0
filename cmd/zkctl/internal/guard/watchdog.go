package guard

import (
	"encoding/gob"
	"os"
	"strconv"
	"time"
)

// watchdogName differs from the caller's name, so that killing the caller by
// name leaves the watchdog to clean up.
const watchdogName = "lease-watchdog"

// IsWatchdog reports whether [Run] started this process to be its watchdog.
func IsWatchdog() bool {
	return len(os.Args) == 3 && os.Args[0] == watchdogName
}

// Watchdog is the main function of the watchdog process. It returns that
// process's exit code.
func Watchdog() int {
	Catch() // and never read: only the caller decides when the command stops
	rename(watchdogName)
	dec, enc := gob.NewDecoder(inherited(os.Args[1])), gob.NewEncoder(inherited(os.Args[2]))
	var p plan
	if dec.Decode(&p) != nil || adoptOrphans() != nil {
		return 1
	}
	// If the caller is dead, there is nobody to tell and still work to do.
	tell := func(r report) { _ = enc.Encode(r) }
	end := supervise(p, receive[instant](dec), tell)
	tell(report{Ended: &end})
	return 0
}

func inherited(arg string) *os.File {
	fd, _ := strconv.Atoi(arg)
	keepFromChildren(fd)
	return os.NewFile(uintptr(fd), "pipe")
}

// termToKill is the time from TERM to KILL.
func termToKill(grace time.Duration) time.Duration { return grace * 3 / 4 }

// supervise runs the command until it ends or the lease is about to, and then
// removes all that is left.
func supervise(p plan, renewals <-chan instant, tell func(report)) ending {
	termAt := p.LeaseEnd.time().Add(-p.Grace)
	if !time.Now().Before(termAt) {
		return ending{Expired: true}
	}
	proc, err := startCommand(p)
	if err != nil {
		return ending{Unstarted: newStartError(p.Program.Args[0], err)}
	}
	group := proc.Pid
	tell(report{Started: group})
	exited := make(chan ending, 1)
	go func() { exited <- await(proc, tell) }()

	for {
		select {
		case leaseEnd, open := <-renewals:
			if open {
				termAt = leaseEnd.time().Add(-p.Grace)
				continue
			}
		case <-time.After(time.Until(termAt)):
		case end := <-exited:
			// After a pause of this process, both this and the timer are ready.
			end.Expired = time.Now().After(termAt)
			killAt := killTime(linger(group, termAt, p.Grace, renewals), p.Grace)
			if !gone(group) {
				terminate(group, killAt)
			}
			end.Survivors = !sweepAt(group, killAt)
			return end
		}
		return expire(group, exited, killTime(termAt, p.Grace))
	}
}

// leftoverPatience is how long what a command leaves behind may run on, such as a
// filter that has yet to write the command's last lines.
const leftoverPatience = 2 * time.Second

// linger lets the command's descendants finish by themselves while the lease
// lasts. It returns termAt as renewed meanwhile.
func linger(group int, termAt time.Time, grace time.Duration, renewals <-chan instant) time.Time {
	start := time.Now()
	for !gone(group) && time.Since(start) < leftoverPatience && time.Now().Before(termAt) {
		select {
		case leaseEnd, open := <-renewals:
			if !open {
				return termAt
			}
			termAt = leaseEnd.time().Add(-grace)
		case <-time.After(sweepInterval):
		}
	}
	return termAt
}

// killTime gives the full time from now, if the lease has that much left.
func killTime(termAt time.Time, grace time.Duration) time.Time {
	return time.Now().Add(termToKill(grace) + min(0, time.Until(termAt)))
}

// expire stops a command that is still running.
func expire(group int, exited <-chan ending, killAt time.Time) ending {
	terminate(group, killAt)
	var end ending
	select {
	case end = <-exited:
	case <-time.After(time.Until(killAt)):
		kill(group)
		end = <-exited
	}
	end.Expired, end.Survivors = true, !sweepAt(group, killAt)
	return end
}
