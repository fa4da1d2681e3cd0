// Package guard runs a command so that neither it nor its descendants outlive
// a lease.
//
// Three processes take part:
//
//	caller ── watchdog ── command ── its descendants
//
// The caller renews the lease, forwards signals and shares its terminal. The
// watchdog is the caller's own executable started again: it is told each new
// end of the lease through a pipe, and kills the command in time even if the
// caller is stopped or dead. If the watchdog fails, the caller does the killing.
//
// A program that calls [Run] must begin with:
//
//	if guard.IsWatchdog() {
//		os.Exit(guard.Watchdog())
//	}
//
// Run changes process-wide state (signal handlers, who adopts orphans), so it
// suits a program whose one job is to run commands, one at a time.
package guard

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"
)

// ErrExpired means that the lease ended, or was about to, before the command did.
var ErrExpired = errors.New("the lease ran out")

// Lease is the right to run, for a time that its owner keeps extending.
type Lease interface {
	// Context ends when the lease is lost or can no longer be renewed in time.
	Context() context.Context
	// ValidUntil is the instant by which the command must be dead.
	ValidUntil() time.Time
}

// Command is what to run. It inherits the caller's files and directory.
type Command struct {
	Program
	// Env is the command's whole environment.
	Env []string
	// Grace is how long before the lease's end the command gets TERM. KILL
	// follows after three quarters of it; the rest is the time to die in.
	Grace time.Duration
	// Signals, from [Catch], are forwarded to the command's process group.
	Signals chan os.Signal
	// Suspending is called before the caller stops along with the command, as
	// on Ctrl-Z, with the time that the command has left unless it is resumed.
	Suspending func(left time.Duration)
}

// Exit is how a command ended.
type Exit struct {
	// Code is the command's exit code, or 128+N if signal N ended it.
	Code int
	// Interrupted is set if Ctrl-C ended it. See [Interrupt].
	Interrupted bool
	// Survivors is set if descendants were left that this user may not kill.
	Survivors bool
}

// Run runs the command, and returns when it and its descendants are gone.
//
// The error is a [*StartError] if it could not be started, and [ErrExpired] if
// it was stopped, or not started, for want of a lease.
func Run(lease Lease, c Command) (Exit, error) {
	if err := adoptOrphans(); err != nil {
		return Exit{}, fmt.Errorf("track the command's descendants: %w", err)
	}
	w, err := launch(c.Env)
	if err != nil {
		return Exit{}, fmt.Errorf("start the watchdog: %w", err)
	}
	defer w.close()
	j := newJob(lease, c)

	go w.feed(lease, plan{Program: c.Program, Grace: c.Grace, Foreground: j.foreground})
	defer context.AfterFunc(lease.Context(), func() { w.overrule(lease, c.Grace) })()

	end := follow(w, j, c.Signals)
	if end == nil {
		end = &ending{Code: codeKilled, Survivors: !sweep(j.group)}
		if lease.Context().Err() == nil {
			err = errors.New("the watchdog process died, so the command was killed")
		} else {
			end.Expired = true
		}
	}
	interrupted := j.finish(*end)
	return Exit{Code: end.Code, Interrupted: interrupted, Survivors: end.Survivors}, errors.Join(err, end.err())
}

// follow relays between the user and the command until the watchdog reports
// the end. It returns nil if the watchdog died first.
func follow(w *link, j *job, caught <-chan os.Signal) *ending {
	var signals <-chan os.Signal // they wait until there is a group to get them
	for {
		select {
		case sig := <-signals:
			j.forward(sig)
		case r, ok := <-w.reports:
			switch {
			case !ok || r.Ended != nil:
				return r.Ended
			case r.Started != 0:
				j.group, signals = r.Started, caught
			default:
				j.stopped(r.Stopped)
			}
		}
	}
}
