package order

import "strings"

// idLength is that of "_c_" and a UUID, with which our names and Curator's start.
const idLength = 3 + 36

// BatonOf names the child that the holder of this node creates and deletes as it lets go.
// It is empty if the node has no UUID.
func BatonOf(name string) string {
	if len(name) < idLength || !strings.HasPrefix(name, "_c_") {
		return ""
	}
	return name[3:idLength] + ".baton"
}

const keptMark = "kept-"

// Kept returns the marker of a node that may stay after its Unlock. It ends in m, so every library reads it as m.
func (m Marker) Kept() Marker { return keptMark + m }

// Kept reports whether c may be there with no holder, and goes when it sees a rival.
func (c Contender) Kept() bool { return c.hasMark(keptMark) }

const tentativeMark = "tentative-"

// MarkTentative returns the marker of a multilock's znode that is created before the earlier members are held.
// It ends in m, so every library reads it as m.
func (m Marker) MarkTentative() Marker { return tentativeMark + m }

// IsTentative reports whether c is deleted soon after its creation if an earlier member of its multilock is busy.
func (c Contender) IsTentative() bool { return c.hasMark(tentativeMark) }

func (c Contender) hasMark(mark string) bool {
	return len(c.Name) > idLength && c.Name[idLength] == '-' && strings.HasPrefix(c.Name[idLength+1:], mark)
}

// UUIDVersion is the version of the UUID in our names: RFC 9562's for custom use. Curator's have version 4.
const UUIDVersion = 8

// getUUIDVersion returns the version digit of the hyphenated UUID in c's name, or 0 if it has none, as zk.Lock's.
func (c Contender) getUUIDVersion() byte {
	const versionIndex = len("_c_00000000-0000-")
	if len(c.Name) < idLength || !strings.HasPrefix(c.Name, "_c_") || c.Name[versionIndex-1] != '-' {
		return 0
	}
	return c.Name[versionIndex] - '0'
}

// mayIgnore reports whether c may belong to a library that does not see znodes with marker m.
func (c Contender) mayIgnore(m Marker) bool {
	switch {
	case c.Marker == m || c.Marker == "" || c.getUUIDVersion() == UUIDVersion:
		return false
	case c.Marker == Lock:
		return c.getUUIDVersion() != 0
	case c.Marker == Read || c.Marker == Write:
		return m != Read && m != Write
	}
	return !c.Marker.IsKazoo() || !m.IsKazoo()
}
