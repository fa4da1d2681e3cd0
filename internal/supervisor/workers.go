package supervisor

import "time"

// idleness is how long a worker waits for more work before it ends.
const idleness = 20 * time.Millisecond

// Go runs I/O on a goroutine that has just finished another's, if there is one. A new goroutine
// must first grow its stack, which is a twentieth of a hand-over's cost.
func (zk *ZKSession) Go(job func()) {
	select {
	case zk.jobs <- job:
	default:
		go zk.work(job)
	}
}

func (zk *ZKSession) work(job func()) {
	job()
	for idle := time.NewTimer(idleness); ; idle.Reset(idleness) {
		select {
		case job = <-zk.jobs:
			job()
		case <-idle.C:
			return
		case <-zk.ctx.Done():
			return
		}
	}
}
