package inspect

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/zkrecipes/zkrecipes/internal/order"
)

func TestASemaphoreShowsEachCallerOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, curator := rapid.IntRange(1, 5).Draw(t, "n"), rapid.Bool().Draw(t, "curator")
		callers := rapid.IntRange(1, 12).Draw(t, "callers")
		marker := order.PermitMarker(n)
		if curator {
			marker = "lease-"
		}
		var l layout
		for i := range callers {
			if i <= n { // the first who waits has both a lease and the gate
				l.permits = append(l.permits, order.Name("leases/"+order.Prefix("u", marker), int64(i)))
			}
			if i >= n {
				l.contenders = append(l.contenders, order.Contender{Name: order.Name("locks/lock-", int64(i)), Seq: int64(i)})
			}
		}
		status := Status{Queue: l.entries()}
		require.Len(t, status.Queue, callers)
		require.Len(t, status.Holders(), min(n, callers))
	})
}
