package order

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Children with a fixed name. All but OnceClaim are Curator's.
const (
	SemaphoreGate    = "locks"
	SemaphorePermits = "leases"
	BarrierReady     = "ready"
	OnceClaim        = "once"
)

// MemberName names a member of a double barrier: a UUID, as Curator's are, but one that
// sorts after them. Curator expects the lowest member to stay until last, and ours leave at once.
func MemberName(uuid string) string { return memberPrefix + uuid[len(memberPrefix):] }

const memberPrefix = "ffffffff"

// IsMember reports whether a child is named like a member of a double barrier, ours or Curator's.
func IsMember(name string) bool {
	return len(name) == 36 && name[8] == '-' && name[13] == '-' && name[18] == '-' && name[23] == '-'
}

// IsOurMember reports whether a member's name is from MemberName.
func IsOurMember(name string) bool { return strings.HasPrefix(name, memberPrefix) }

// IsInside reports whether a member has passed a double barrier: it was created no later
// than the last write to "ready".
func IsInside(memberCzxid, readyMzxid int64) bool { return memberCzxid <= readyMzxid }

// ContainerMark is the data of the containers that we create.
const ContainerMark = "zkrecipes:container"

// ReservedPrefix starts the names of the library's own znodes, directly under the chroot.
const ReservedPrefix = ".zkrecipes-"

// HideReserved is DropReserved if path is the chroot, and otherwise returns children.
func HideReserved(path string, children []string) []string {
	if path != "/" {
		return children
	}
	return DropReserved(children)
}

// DropReserved returns names without the library's own znodes. It does not change names, and copies it only if it has any.
func DropReserved(names []string) []string {
	if !slices.ContainsFunc(names, IsReserved) {
		return names
	}
	return slices.DeleteFunc(slices.Clone(names), IsReserved)
}

// IsReserved reports whether name is that of one of the library's own znodes.
func IsReserved(name string) bool { return strings.HasPrefix(name, ReservedPrefix) }

// IsMereParent reports whether a node with this data and so many children is there only for
// what goes under it. Other libraries, and the first release, leave such a node empty.
func IsMereParent(data []byte, children int) bool {
	return string(data) == ContainerMark || len(data) == 0 && children > 0
}

const permitSuffix = "-lease-"

// PermitMarker marks a permit of a semaphore with this many permits. Curator counts
// permits of any name, so the name is free to carry the number, and a listing is
// enough to find a client that disagrees.
func PermitMarker(capacity int) Marker { return Marker("of" + strconv.Itoa(capacity) + permitSuffix) }

// PermitCapacity reads the number back from a permit's name. Curator's have none.
func PermitCapacity(name string) (capacity int, stated bool) {
	head, _, isPermit := strings.Cut(name, permitSuffix)
	_, number, _ := strings.Cut(head, "-of")
	capacity, err := strconv.Atoi(number)
	return capacity, isPermit && err == nil
}

// Permits puts a semaphore's permits in order: of N, the first N hold. Curator counts
// every child, so those without a number count too, and come first.
func Permits(children []string) []string {
	return slices.SortedFunc(slices.Values(children), comparePermits)
}

// FindFirstPermit returns the first of Permits(children). There must be one.
func FindFirstPermit(children []string) string { return slices.MinFunc(children, comparePermits) }

func comparePermits(a, b string) int { return cmp.Compare(permitNumber(a), permitNumber(b)) }

// PermitsAhead returns those that Permits puts before the named one, in no order.
func PermitsAhead(name string, children []string) (ahead []string, listed bool) {
	own := permitNumber(name)
	for _, child := range children {
		if child == name {
			listed = true
		} else if permitNumber(child) <= own {
			ahead = append(ahead, child)
		}
	}
	return ahead, listed
}

func permitNumber(name string) int64 {
	if c, numbered := Parse(name); numbered {
		return c.Seq
	}
	return -1
}
