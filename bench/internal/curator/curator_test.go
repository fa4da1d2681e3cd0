package curator

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/bench/internal/load"
)

func TestTheJavaLoopCatchesAnOverlap(t *testing.T) {
	d, err := Compile(t.Context())
	require.NoError(t, err)
	defer func() { assert.NoError(t, d.Close()) }()
	jvm, err := d.Start()
	require.NoError(t, err)
	defer jvm.Kill()

	r := load.Round{
		Shape: load.Shape{Recipe: load.Mutex, Sessions: 2, Workers: 2, Keys: load.Own, Paths: 1, Hold: time.Millisecond},
		Root:  "/r", Length: 100 * time.Millisecond,
	}
	_, err = jvm.call(t.Context(), "play unlocked", r)
	require.NoError(t, err, "workers on their own paths need no lock")

	r.Keys, r.Length = load.Random, 10*time.Second // the overlap ends the round
	_, err = jvm.call(t.Context(), "play unlocked", r)
	assert.Error(t, err)
}
