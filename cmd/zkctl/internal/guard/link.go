package guard

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"
)

// link is the caller's end of a watchdog.
type link struct {
	cmd     *exec.Cmd
	in, out *os.File
	reports <-chan report
	closed  chan struct{}
}

// launch starts a watchdog, which hands env and the caller's files on to the command.
func launch(env []string) (*link, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	theirIn, out, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	in, theirOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, theirIn.Close(), out.Close())
	}
	cmd := &exec.Cmd{
		Path:  self,
		Args:  []string{watchdogName, fmt.Sprint(theirIn.Fd()), fmt.Sprint(theirOut.Fd())},
		Env:   env,
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}
	if err := errors.Join(startWatchdog(cmd, theirIn, theirOut), theirIn.Close(), theirOut.Close()); err != nil {
		return nil, errors.Join(err, in.Close(), out.Close())
	}
	return &link{cmd: cmd, in: in, out: out, reports: receive[report](gob.NewDecoder(in)), closed: make(chan struct{})}, nil
}

// feed sends the plan and each new end of the lease, and hangs up on loss.
func (l *link) feed(lease Lease, p plan) {
	defer func() { _ = l.out.Close() }()
	enc := gob.NewEncoder(l.out)
	end := lease.ValidUntil()
	if lease.Context().Err() == nil { // else the zero instant: long past
		p.LeaseEnd = instantOf(end)
	}
	tick := time.NewTicker(p.Grace / 10)
	defer tick.Stop()
	// A failed write means a dead watchdog, which the reader of reports notices.
	for err := enc.Encode(p); err == nil; {
		select {
		case <-tick.C:
			if next := lease.ValidUntil(); next.After(end) {
				end = next
				err = enc.Encode(instantOf(end))
			}
		case <-lease.Context().Done():
			return
		case <-l.closed:
			return
		}
	}
}

// overrule kills a watchdog that has not finished in time after a loss, so
// that the caller takes over from one that is stopped.
func (l *link) overrule(lease Lease, grace time.Duration) {
	wait := termToKill(grace) + grace/8
	// A lease that is already over was taken away, or the caller was stopped
	// and the watchdog's last report is waiting: neither gains by haste.
	if left := time.Until(lease.ValidUntil()) - grace/8; left > 0 {
		wait = min(wait, left)
	}
	select {
	case <-time.After(wait):
		_ = l.cmd.Process.Kill()
	case <-l.closed:
	}
}

func (l *link) close() {
	close(l.closed)
	_ = l.cmd.Wait() // its reports have said all that matters
	_ = l.in.Close()
}
