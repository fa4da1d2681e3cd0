package guard

import (
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// stateZombie is SZOMB of <sys/proc.h>.
const stateZombie = 5

// adoptOrphans cannot be done: an orphan that left the process group is lost to launchd.
func adoptOrphans() error { return nil }

func gone(group int) bool {
	reap()
	return !slices.ContainsFunc(family(processes(), os.Getpid(), group), func(p process) bool { return !p.zombie })
}

func dieWithParent(*syscall.SysProcAttr) {}

func executable() (string, error) { return os.Executable() }

func rename(string) {}

func processes() []process {
	rows, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	table := make([]process, len(rows))
	for i, r := range rows {
		table[i] = process{
			pid:    int(r.Proc.P_pid),
			parent: int(r.Eproc.Ppid),
			group:  int(r.Eproc.Pgid),
			zombie: r.Proc.P_stat == stateZombie,
		}
	}
	return table
}
