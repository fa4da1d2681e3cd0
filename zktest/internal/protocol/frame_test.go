package protocol

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/internal/wire"
)

func FuzzFramesComeWholeHoweverTheStreamIsCut(f *testing.F) {
	f.Add("first", "", uint8(0))
	f.Add("first", "second", uint8(6))
	f.Fuzz(func(t *testing.T, first, second string, chunk uint8) {
		var splitter Splitter
		var frames []string
		for data := range slices.Chunk(wire.Record{}.Text(first).Text(second), 1+int(chunk)) {
			for _, frame := range splitter.Feed(data) {
				frames = append(frames, string(frame))
			}
		}
		require.Equal(t, []string{first, second}, frames)
	})
}
