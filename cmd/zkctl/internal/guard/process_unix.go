//go:build unix

package guard

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func uptime() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts) // fails only for an unknown clock
	return time.Duration(ts.Nano())
}

// startWatchdog gives the watchdog a process group of its own, out of the way
// of signals to the caller's or the command's. The pipes keep their numbers:
// ExtraFiles would overwrite descriptors 3 and 4, which may be the user's.
func startWatchdog(cmd *exec.Cmd, pipes ...*os.File) error {
	for _, p := range pipes {
		if _, err := unix.FcntlInt(p.Fd(), unix.F_SETFD, 0); err != nil {
			return err
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd.Start()
}

func keepFromChildren(fd int) { unix.CloseOnExec(fd) }

func startCommand(p plan) (*os.Process, error) {
	// A caller that has run a command before ignores TTOU. Once handled, it is back to its default in the child.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTTOU)
	attr := &syscall.SysProcAttr{Setpgid: true, Foreground: p.Foreground, Ctty: syscall.Stdin}
	dieWithParent(attr)
	return os.StartProcess(p.Program.Path, p.Program.Args, &os.ProcAttr{
		Files: []*os.File{os.Stdin, os.Stdout, os.Stderr},
		Sys:   attr,
	})
}

// await waits for the command, reporting its stops and reaping adopted orphans
// on the way.
func await(proc *os.Process, tell func(report)) ending {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.ECHILD):
			return ending{Code: codeKilled}
		case pid != proc.Pid:
		case status.Exited():
			return ending{Code: status.ExitStatus()}
		case status.Signaled():
			return ending{Code: codeSignal + int(status.Signal()), Signal: status.Signal()}
		default:
			// Not StopSignal, which on macOS takes SIGSTOP for a continue.
			tell(report{Stopped: syscall.Signal(status >> 8 & 0xff)})
		}
	}
}

// reap collects dead children, and reports whether no child is left.
func reap() bool {
	for {
		if pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid <= 0 {
			return errors.Is(err, syscall.ECHILD)
		}
	}
}
