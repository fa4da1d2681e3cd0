package recipes

import (
	"strings"

	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
)

// Path appends segments to prefix, which is a path already. Any text becomes exactly
// one valid segment, and different texts become different segments: ASCII letters,
// digits and -_.~:@=+, stay, and every other byte becomes %XX.
//
// A whole path may have 4,096 bytes and 64 segments.
func Path(prefix string, segments ...string) string {
	if len(segments) == 0 {
		return prefix
	}
	path := strings.TrimRight(prefix, "/")
	for _, text := range segments {
		segment := zpath.Escape(text)
		// A segment named like a lock node would block a lock on its parent.
		if c, _ := order.Parse(segment); c.Marker != "" {
			segment = zpath.EscapeLast(segment)
		}
		path += "/" + segment
	}
	return path
}
