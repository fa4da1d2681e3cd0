package guard

import "time"

const (
	sweepInterval = 2 * time.Millisecond
	// sweepPatience is how many rounds may kill nothing before what is left
	// counts as beyond reach.
	sweepPatience = 25
)

// sweepAt lets the command's descendants finish cleaning up until killAt, and
// then sweeps.
func sweepAt(group int, killAt time.Time) bool {
	for !gone(group) && time.Now().Before(killAt) {
		time.Sleep(sweepInterval)
	}
	return sweep(group)
}

// sweep kills until nothing is left, as one round can miss a process forked
// during it. It returns false if some cannot be killed.
func sweep(group int) bool {
	for idle := 0; !gone(group); idle++ {
		if kill(group) {
			idle = 0
		} else if idle == sweepPatience {
			return false
		}
		time.Sleep(sweepInterval)
	}
	return true
}
