package testkit

import (
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/internal/order"
)

// WaitUntilRelinked waits until the owner of a lock znode has deleted and recreated it. From then on
// its data has its token.
func (w *Witness) WaitUntilRelinked(node string) {
	w.t.Helper()
	Until(w.t, node+" is relinked", func() bool {
		_, err := w.Sync("/")
		require.NoError(w.t, err)
		data, _, err := w.Get(node)
		require.NoError(w.t, err)
		return order.Decode(data).Token != 0
	})
}
