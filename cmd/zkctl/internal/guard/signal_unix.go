//go:build unix

package guard

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Catch starts to collect the signals that [Run] forwards, until signal.Stop.
// One that was ignored from the start, as under nohup, stays
// ignored, for the command too.
func Catch() chan os.Signal {
	signals := make(chan os.Signal, 16)
	for _, sig := range []os.Signal{
		syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1,
		syscall.SIGUSR2, syscall.SIGWINCH, syscall.SIGTSTP, syscall.SIGCONT,
	} {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	return signals
}

// Interrupt ends this process as Ctrl-C would, since a shell gives up a script
// or loop only if its child dies of the signal. With no terminal or no shell it
// returns, leaving the exit code to tell.
func Interrupt() {
	if sid, _ := unix.Getsid(0); sid == os.Getpid() || owner(openTerminal()) != syscall.Getpgrp() {
		return
	}
	signal.Reset(syscall.SIGINT)
	_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
	time.Sleep(time.Second) // another thread may take the signal
}
