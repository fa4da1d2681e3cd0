//go:build unix

package guard

import (
	"os"
	"syscall"
	"time"
)

// process is a row of the process table.
type process struct {
	pid, parent, group int
	zombie             bool
}

// family picks the descendants of root, the members of group and theirs.
func family(table []process, root, group int) []process {
	var found []process
	children := map[int][]process{}
	for _, p := range table {
		switch {
		case p.pid == root:
		case p.parent == root, group != 0 && p.group == group:
			found = append(found, p)
		default:
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
	}
	return found
}

// terminate sends each process one TERM, unless it is too late for that. CONT
// lets a stopped one act on it.
func terminate(group int, killAt time.Time) {
	if !time.Now().Before(killAt) {
		return
	}
	targets := []int{-group}
	for _, p := range family(processes(), os.Getpid(), group) {
		if p.group != group {
			targets = append(targets, p.pid)
		}
	}
	for _, target := range targets {
		_ = syscall.Kill(target, syscall.SIGTERM)
		_ = syscall.Kill(target, syscall.SIGCONT)
	}
}

// kill sends KILL to all, and reports whether it reached a live process. The
// group is 0 if the watchdog died before it could name it.
func kill(group int) (reached bool) {
	// List first: where orphans are not adopted, killing cuts the trail to them.
	members := family(processes(), os.Getpid(), group)
	if group != 0 {
		_ = syscall.Kill(-group, syscall.SIGKILL)
	}
	for _, p := range members {
		if syscall.Kill(p.pid, syscall.SIGKILL) == nil && !p.zombie {
			reached = true
		}
	}
	return reached
}
