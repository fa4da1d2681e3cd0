package metrics_test

import (
	"fmt"
	"time"

	"github.com/zkrecipes/zkrecipes/metrics"
)

// waits prints each wait, and ignores everything else.
type waits struct{ metrics.Nop }

func (waits) Waited(recipe string, _ time.Duration, acquired bool) { fmt.Println(recipe, acquired) }

func ExampleNop() {
	var recorder metrics.Recorder = waits{} // for session.WithMetrics
	recorder.Batched(3)
	recorder.Waited("mutex", time.Millisecond, true)
	// Output: mutex true
}
