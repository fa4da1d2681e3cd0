package wire

import (
	"encoding/binary"
	"io"
)

// LengthSize is the size of the length that starts each frame.
const LengthSize = 4

// ReadFrame reads one frame, and returns it without its length.
func ReadFrame(from io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(from, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	frame, err := io.ReadAll(io.LimitReader(from, int64(size)))
	if err == nil && uint32(len(frame)) < size {
		err = io.ErrUnexpectedEOF
	}
	return frame, err
}
