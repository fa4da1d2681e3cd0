// Package wire is ZooKeeper's client protocol, as far as go-zookeeper does not speak it
// for us, and as far as zktest must read and answer it.
package wire

import "encoding/binary"

// Record is a message being encoded in Jute, ZooKeeper's serialization.
type Record []byte

// Bool appends a boolean.
func (r Record) Bool(v bool) Record {
	if v {
		return append(r, 1)
	}
	return append(r, 0)
}

// Int appends a 32-bit number.
func (r Record) Int(v int32) Record { return binary.BigEndian.AppendUint32(r, uint32(v)) }

// Long appends a 64-bit number.
func (r Record) Long(v int64) Record { return binary.BigEndian.AppendUint64(r, uint64(v)) }

// Bytes appends a buffer, which is never null.
func (r Record) Bytes(v []byte) Record { return append(r.Int(int32(len(v))), v...) }

// Text appends a string.
func (r Record) Text(v string) Record { return append(r.Int(int32(len(v))), v...) }

// Texts appends a vector of strings.
func (r Record) Texts(v []string) Record {
	r = r.Int(int32(len(v)))
	for _, text := range v {
		r = r.Text(text)
	}
	return r
}

// Framed returns the record behind its length, as it goes on the wire.
func (r Record) Framed() []byte { return Record{}.Bytes(r) }

// Reader decodes Jute. Once it has run short it gives zeros.
type Reader struct {
	rest  []byte
	short bool
}

// NewReader returns a reader of data.
func NewReader(data []byte) *Reader { return &Reader{rest: data} }

// Short reports whether the reader was asked for more than it had.
func (r *Reader) Short() bool { return r.short }

// Take reads n bytes.
func (r *Reader) Take(n int) (taken []byte) {
	r.short = r.short || n > len(r.rest)
	if !r.short {
		taken, r.rest = r.rest[:n:n], r.rest[n:]
	}
	return taken
}

// Bool reads a boolean.
func (r *Reader) Bool() bool {
	b := r.Take(1)
	return !r.short && b[0] != 0
}

// Int reads a 32-bit number.
func (r *Reader) Int() int32 {
	b := r.Take(4)
	if r.short {
		return 0
	}
	return int32(binary.BigEndian.Uint32(b))
}

// Long reads a 64-bit number.
func (r *Reader) Long() int64 { return int64(r.Int())<<32 | int64(uint32(r.Int())) }

// Bytes reads a buffer. Null, whose length is -1, reads as empty.
func (r *Reader) Bytes() []byte { return r.Take(max(0, int(r.Int()))) }

// Text reads a string.
func (r *Reader) Text() string { return string(r.Bytes()) }

// Texts reads a vector of strings.
func (r *Reader) Texts() (texts []string) {
	for range r.Int() {
		text := r.Text()
		if r.short {
			return nil
		}
		texts = append(texts, text)
	}
	return texts
}
