// Package zpath checks, builds and takes apart ZooKeeper paths and connect strings.
package zpath

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/zkrecipes/zkrecipes/internal/errs"
)

// Limits on a path. They keep a request that creates all its ancestors far
// below the size at which a server drops the connection.
const (
	MaxLength = 4096
	MaxDepth  = 64
)

// Clean returns path without trailing slashes, or an error that says why it
// cannot name a lock.
func Clean(path string) (string, error) {
	clean, err := CleanPrefix(path)
	if clean == "/" {
		return "", fmt.Errorf("%w %q: the root cannot be a lock", errs.ErrInvalidPath, path)
	}
	return clean, err
}

// CleanPrefix is Clean for a place in the tree, which may be the root.
func CleanPrefix(path string) (string, error) {
	clean := strings.TrimRight(path, "/")
	if clean == "" && path != "" {
		return "/", nil
	}
	if fault := faultOf(clean); fault != "" {
		return "", fmt.Errorf("%w %.120q: %s", errs.ErrInvalidPath, path, fault)
	}
	return clean, nil
}

func faultOf(path string) string {
	switch {
	case path == "":
		return "it is empty"
	case len(path) > MaxLength:
		return fmt.Sprintf("it has %d bytes, and the limit is %d", len(path), MaxLength)
	case strings.TrimSpace(path) != path:
		// Legal in ZooKeeper, but a second lock that looks like the first.
		return "it starts or ends with white space"
	case path[0] != '/':
		return "it must start with a slash"
	case strings.Count(path, "/") > MaxDepth:
		return fmt.Sprintf("it has more than %d segments", MaxDepth)
	}
	return ServerFault(path)
}

// ServerFault says why a server refuses a path that starts with a slash and is not the root, if it does.
func ServerFault(path string) string {
	if !utf8.ValidString(path) {
		return "it is not UTF-8 (recipes.Path escapes any text)"
	}
	for segment := range strings.SplitSeq(path[1:], "/") {
		switch segment {
		case "":
			return "it has two slashes in a row"
		case ".", "..":
			return fmt.Sprintf("it has the relative segment %q", segment)
		}
	}
	for _, r := range path {
		if refused(r) {
			return fmt.Sprintf("ZooKeeper refuses the character %U (recipes.Path escapes any text)", r)
		}
	}
	return ""
}

// refused is the server's rule. It sees UTF-16, so all above U+FFFF falls in
// the surrogate range.
func refused(r rune) bool {
	return r <= 0x1f || 0x7f <= r && r <= 0x9f || 0xd800 <= r && r <= 0xf8ff || r >= 0xfff0
}

// Parent returns the parent of a clean path other than the root.
func Parent(path string) string {
	return path[:max(1, strings.LastIndexByte(path, '/'))]
}

// Join returns the path of a child of a clean path, which may be the root.
func Join(path, name string) string { return strings.TrimSuffix(path, "/") + "/" + name }

// Base returns the last segment of a path.
func Base(path string) string {
	return path[strings.LastIndexByte(path, '/')+1:]
}

// Escape turns any text into one valid segment, and no two texts into the same
// one. The result names stored locks, so the rule must never change.
func Escape(text string) string {
	switch text {
	case "":
		return "%"
	case ".", "..":
		return EscapeLast(text)
	}
	var segment strings.Builder
	segment.Grow(len(text))
	for _, c := range []byte(text) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-_.~:@=+,", c) >= 0 {
			segment.WriteByte(c)
		} else {
			fmt.Fprintf(&segment, "%%%02X", c)
		}
	}
	return segment.String()
}

// EscapeLast escapes the last byte of a segment, to keep it from having a
// meaning of its own.
func EscapeLast(segment string) string {
	last := len(segment) - 1
	return fmt.Sprintf("%s%%%02X", segment[:last], segment[last])
}
