// Package order is the reading rule: what a lock path's children are called,
// what they hold, and who among them waits for whom. It does no I/O.
package order

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Marker is the text before a node's sequence number. It tells every client,
// Curator and kazoo included, what the node asks for.
type Marker string

// The markers of Curator, which zk.Lock shares, and of kazoo.
const (
	Lock      Marker = "lock-"
	Latch     Marker = "latch-"
	Read      Marker = "__READ__"
	Write     Marker = "__WRIT__"
	KazooLock Marker = "__lock__"
	KazooRead Marker = "__rlock__"
)

var markers = [...]Marker{Lock, Read, Write, Latch, KazooLock, KazooRead}

const digits = 10

// Shared reports whether nodes with this marker hold together.
func (m Marker) Shared() bool { return m == Read || m == KazooRead }

// IsKazoo reports whether kazoo sees this marker without being taught.
func (m Marker) IsKazoo() bool { return m == KazooLock || m == KazooRead }

// TakesNewData reports whether a node's data may change. A LeaderLatch that waits for
// the node would spend its one watch on the change, and never lead.
func (m Marker) TakesNewData() bool { return m != Latch }

// Prefix is a node's name up to its sequence number.
func Prefix(uuid string, marker Marker) string { return "_c_" + uuid + "-" + string(marker) }

// Name is the name that the server gives to a node with this prefix and number.
func Name(prefix string, seq int64) string { return fmt.Sprintf("%s%0*d", prefix, digits, seq) }

// Exhausted reports whether a sequential node's suffix shows that its parent's
// counter has run out: it sticks at 2^31-1, or goes negative when creates overlap.
func Exhausted(suffix string) bool {
	seq, err := strconv.ParseInt(suffix, 10, 64)
	return err != nil || seq < 0 || seq >= math.MaxInt32
}

// Contender is a child whose name ends in ten digits.
type Contender struct {
	Name string
	Seq  int64
	// Marker is empty if the name has none that we know.
	Marker Marker
}

// Shared reports whether c is a reader. Every other contender is exclusive.
func (c Contender) Shared() bool { return c.Marker.Shared() }

// IsKazoos reports whether kazoo made the node. Ours in its style start like all of ours.
func (c Contender) IsKazoos() bool { return c.Marker.IsKazoo() && !strings.HasPrefix(c.Name, "_c_") }

// Parse reads a child's name.
func Parse(name string) (Contender, bool) {
	cut := len(name) - digits
	if cut < 0 {
		return Contender{}, false
	}
	c := Contender{Name: name}
	for _, digit := range []byte(name[cut:]) {
		if digit < '0' || digit > '9' {
			return Contender{}, false
		}
		c.Seq = c.Seq*10 + int64(digit-'0')
	}
	head := name[:cut]
	if c.Seq > math.MaxInt32/2 && c.Seq <= -math.MinInt32 && endsInMinus(head) {
		head, c.Seq = head[:cut-1], 1<<32-c.Seq // the counter has overflowed, so this came after all others
	}
	c.Marker = markerOf(head)
	return c, true
}

func markerOf(head string) Marker {
	for _, marker := range markers {
		if strings.HasSuffix(head, string(marker)) {
			return marker
		}
	}
	return ""
}

// endsInMinus tells a number's sign from the hyphen in which most prefixes end.
func endsInMinus(head string) bool {
	return strings.HasSuffix(head, "--") || strings.HasSuffix(head, "__-")
}

// TurnsPerNode is how many writers can take turns on one node.
const TurnsPerNode = 256

// Token is the fencing token of a turn, counted from 0, on the node that
// transaction czxid created.
func Token(czxid int64, turn int) int64 { return czxid*TurnsPerNode + int64(turn) }
