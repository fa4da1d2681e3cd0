package load

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestClockTimesWholeLapsAfterTheLeadIn(t *testing.T) {
	// One cycle a second, and one letter for each: x if it is timed.
	for workers, want := range map[int]string{1: "...xxx", 2: "....xxxx", 5: ".....xxxxx"} {
		synctest.Test(t, func(t *testing.T) {
			r := Round{Shape: Shape{Sessions: 1, Workers: workers}, Lead: 3 * time.Second, Length: 3 * time.Second}
			c := &clock{round: r, origin: time.Now()}
			for !c.over.Load() {
				time.Sleep(time.Second)
				c.count()
			}
			got := ""
			for n := range c.cycles.Load() {
				got += map[bool]string{false: ".", true: "x"}[c.timed(n+1)]
			}
			assert.Equal(t, want, got)
		})
	}
}
