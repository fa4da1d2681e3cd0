package guard

import (
	"os"
	"os/signal"
	"syscall"
)

// Catch starts to collect console events, until signal.Stop.
func Catch() chan os.Signal {
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	return signals
}

// Interrupt does nothing on Windows.
func Interrupt() {}

// job has nothing to do: the command shares the console, which delivers Ctrl-C
// to every process on it, and there is no job control.
type job struct {
	group      int
	foreground bool
}

func newJob(Lease, Command) *job { return &job{} }

func (*job) forward(os.Signal) {}

func (*job) stopped(syscall.Signal) {}

func (*job) finish(ending) bool { return false }
