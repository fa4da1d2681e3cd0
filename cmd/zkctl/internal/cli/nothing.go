package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/session"
)

// An empty answer may be due to the wrong path, so these say what is there instead.
// They come after the answer, and a failure only costs the hint.

// hintPatience keeps a hint about a huge tree from holding up a command.
const hintPatience = 2 * time.Second

func isFree(status inspect.Status) bool { return status.Kind == inspect.Lock && len(status.Queue) == 0 }

// hintBelow is empty unless locks are in use below a path that is free itself.
func hintBelow(ctx context.Context, s *session.Session, path string) string {
	ctx, cancel := context.WithTimeout(ctx, hintPatience)
	defer cancel()
	found, err := inspect.List(ctx, s, path, nil)
	below := slices.DeleteFunc(found.Locks, func(l inspect.Summary) bool { return l.Path == path })
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Sprintf("%s is free itself, but there was no time to look below it; see 'zkctl ls %[1]s'", path)
	case len(below) == 0:
		return ""
	}
	return fmt.Sprintf("%s is free itself, but has %s in use below it, such as %s; see 'zkctl ls %[1]s'", path, count(len(below), "path"), below[0].Path)
}

func (a *app) noteBelow(ctx context.Context, s *session.Session, path string) {
	if hint := hintBelow(ctx, s, path); hint != "" {
		a.note(hint)
	}
}

// noteIfMissing reports whether prefix is missing.
func (a *app) noteIfMissing(ctx context.Context, s *session.Session, prefix string) bool {
	ctx, cancel := context.WithTimeout(ctx, hintPatience)
	defer cancel()
	at, err := inspect.Locate(ctx, s, prefix)
	switch {
	case err != nil || at.Path == prefix:
		return false
	case at.Path == "":
		a.note("the chroot in --servers does not exist")
	default:
		names := slices.DeleteFunc(at.Children, func(name string) bool { c, _ := order.Parse(name); return c.Marker != "" })
		a.note(fmt.Sprintf("%s does not exist; %s has %s", prefix, at.Path, some(names, 6, "nothing else")))
	}
	return true
}

// some lists the first few names, and counts the rest.
func some(names []string, most int, none string) string {
	switch {
	case len(names) == 0:
		return none
	case len(names) > most:
		return fmt.Sprintf("%s, and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
