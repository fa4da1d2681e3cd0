package zoo

import (
	"cmp"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zkrecipes/zkrecipes/bench/internal/load"
)

// WriteTime returns the median time of a bare quorum write, through a follower and with this added latency.
func (e *Ensemble) WriteTime(delay time.Duration) (time.Duration, error) {
	followers, err := e.Followers()
	if err != nil {
		return 0, err
	}
	address := followers[0].Addr()
	if delay > 0 {
		link := e.Link(followers[0])
		defer link.Close()
		link.Delay(delay)
		address = link.ConnectString()
	}
	conn, err := connect(address)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	times := make([]time.Duration, 100)
	for i := range times {
		start := time.Now()
		_, err := conn.Create("/write", nil, zk.FlagEphemeral, zk.WorldACL(zk.PermAll))
		if err := cmp.Or(err, conn.Delete("/write", -1)); err != nil {
			return 0, err
		}
		times[i] = time.Since(start) / 2
	}
	return load.Median(times), nil
}
