//go:build unix

package guard

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// job makes the command's process group behave as a part of the caller's job,
// as the user's shell sees it.
type job struct {
	lease   Lease
	command Command
	group   int

	tty   int         // the controlling terminal, or -1
	modes *term.State // as the command found them
	// foreground is set if the command is to have the terminal whenever the job does.
	foreground bool
	// sentInt is set once an INT has come through us, not from the terminal directly.
	sentInt bool
}

func newJob(lease Lease, c Command) *job {
	j := &job{lease: lease, command: c, tty: openTerminal()}
	if j.tty < 0 {
		return j
	}
	signal.Ignore(syscall.SIGTTOU) // or taking the terminal back would stop us
	if j.inForeground() {
		j.modes, _ = term.GetState(j.tty)
		// In a pipeline a neighbour, such as a pager, may need the terminal.
		// There the command gets it only when it tries to use it.
		j.foreground = owner(syscall.Stdin) == syscall.Getpgrp() && term.IsTerminal(syscall.Stdout)
	}
	return j
}

// openTerminal returns the controlling terminal, or -1.
func openTerminal() int {
	tty, _ := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC, 0)
	return tty
}

// owner returns the foreground process group of a controlling terminal, or 0.
func owner(tty int) int {
	group, _ := unix.IoctlGetInt(tty, unix.TIOCGPGRP)
	return group
}

func (j *job) inForeground() bool { return owner(j.tty) == syscall.Getpgrp() }

func (j *job) giveTerminal(group int) {
	_ = unix.IoctlSetPointerInt(j.tty, unix.TIOCSPGRP, group) // fails once it is hung up
}

func (j *job) forward(sig os.Signal) {
	if sig == syscall.SIGCONT && j.foreground && j.inForeground() {
		j.giveTerminal(j.group)
	}
	j.sentInt = j.sentInt || sig == syscall.SIGINT
	_ = syscall.Kill(-j.group, sig.(syscall.Signal))
}

// stopped answers a stop of the command.
func (j *job) stopped(sig syscall.Signal) {
	wantsTerminal := sig == syscall.SIGTTIN || sig == syscall.SIGTTOU
	j.foreground = j.foreground || wantsTerminal
	sid, _ := unix.Getsid(0)
	switch {
	case j.tty < 0, sig == syscall.SIGSTOP && owner(j.tty) != j.group:
		// Not job control: whoever stopped it will continue it, under the lease.
	case wantsTerminal && j.inForeground():
		j.forward(syscall.SIGCONT)
	case sid != syscall.Getpgrp():
		j.suspend()
	case !wantsTerminal:
		j.forward(syscall.SIGCONT) // no shell is there to resume us
	}
}

// suspend stops the caller's job, so that the shell prompts. The CONT that ends
// the stop is forwarded like any signal.
func (j *job) suspend() {
	if owner(j.tty) == j.group {
		j.giveTerminal(syscall.Getpgrp())
	}
	j.command.Suspending(time.Until(j.lease.ValidUntil()) - j.command.Grace)
	// Go cannot give TSTP its default action back, so we skip it and take STOP.
	signal.Ignore(syscall.SIGTSTP)
	_ = syscall.Kill(0, syscall.SIGTSTP)
	signal.Notify(j.command.Signals, syscall.SIGTSTP)
	_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
}

// finish takes the terminal back, and reports whether Ctrl-C ended the command.
func (j *job) finish(end ending) (interrupted bool) {
	if j.tty < 0 {
		return false
	}
	defer func() { _ = unix.Close(j.tty) }()
	// The last owner may be a group that the command made; it is dead by now.
	last := owner(j.tty)
	hadTerminal := last > 0 && (last == j.group || syscall.Kill(-last, 0) == syscall.ESRCH)
	if hadTerminal {
		j.giveTerminal(syscall.Getpgrp())
	}
	if !j.inForeground() {
		return false
	}
	if hadTerminal && j.modes != nil && (end.Expired || end.Signal != 0) {
		_ = term.Restore(j.tty, j.modes) // it had no chance to leave raw mode
	}
	if end.Signal != syscall.SIGINT {
		return false
	}
	if hadTerminal && !j.sentInt {
		_ = syscall.Kill(0, syscall.SIGINT) // the rest of our job missed the key
		return true
	}
	return !hadTerminal && j.sentInt
}
