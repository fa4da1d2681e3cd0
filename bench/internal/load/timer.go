package load

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// timer parks a goroutine on a kernel timer, as parkNanos parks a Java thread.
// time.Sleep rounds up to whole milliseconds again whenever the network wakes
// the poller, which would give the chattiest contestant the longest holds.
type timer struct {
	fd int
	*os.File
}

func newTimer() (timer, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return timer{}, os.NewSyscallError("timerfd_create", err)
	}
	return timer{fd, os.NewFile(uintptr(fd), "timer")}, nil
}

func (t timer) sleep(d time.Duration) error {
	if err := unix.TimerfdSettime(t.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil); err != nil {
		return os.NewSyscallError("timerfd_settime", err)
	}
	var expirations [8]byte
	_, err := t.Read(expirations[:])
	return err
}
