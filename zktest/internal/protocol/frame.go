package protocol

import (
	"encoding/binary"
	"iter"
)

// A Splitter finds the length-prefixed frames in one direction of a stream.
type Splitter struct{ pending []byte }

// Feed yields each frame that data completes, with the offset in data at which
// it began, or 0 if that was earlier.
func (s *Splitter) Feed(data []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		s.pending = append(s.pending, data...)
		for len(s.pending) >= 4 {
			end := 4 + int64(binary.BigEndian.Uint32(s.pending))
			if int64(len(s.pending)) < end {
				return
			}
			offset, frame := max(0, len(data)-len(s.pending)), s.pending[4:end]
			s.pending = s.pending[end:]
			if !yield(offset, frame) {
				return
			}
		}
	}
}
