package guard

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// adoptOrphans makes this process the parent of its orphaned descendants, so
// that neither setsid nor a double fork takes one out of sight.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// gone needs no search, as one who adopts orphans and has no child has no descendant.
func gone(int) bool { return reap() }

// dieWithParent is the last resort, for when caller and watchdog die together.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }

// executable works even if the file was upgraded during the wait for the lease.
func executable() (string, error) { return "/proc/self/exe", nil }

// rename sets the name that ps shows, which would be "exe".
func rename(name string) { _ = os.WriteFile("/proc/self/comm", []byte(name), 0) }

func processes() []process {
	entries, _ := os.ReadDir("/proc")
	var table []process
	for _, e := range entries {
		pid, err := strconv.Atoi(e.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + e.Name() + "/stat") // empty if it has just ended
		if p, ok := parseStat(pid, stat); ok {
			table = append(table, p)
		}
	}
	return table
}

// parseStat reads "pid (name) state parent group ...". The name can be any text.
func parseStat(pid int, stat []byte) (process, bool) {
	p := process{pid: pid}
	var state string
	_, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &p.parent, &p.group)
	p.zombie = state == "Z"
	return p, err == nil
}
