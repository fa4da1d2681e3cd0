package sqlfence

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// MaxResourceLen is the length of the longest resource name, in bytes.
const MaxResourceLen = 512

// ErrInvalidResource reports a name that the table could not store exactly.
var ErrInvalidResource = errors.New("sqlfence: invalid resource name")

// Lower case means the same quoted or not, and PostgreSQL cuts names at 63.
var tableName = regexp.MustCompile(`^([a-z_][a-z0-9_]{0,62}\.)?[a-z_][a-z0-9_]{0,62}$`)

func checkTable(table string) error {
	if !tableName.MatchString(table) {
		return fmt.Errorf("sqlfence: invalid table %q: want name or schema.name, "+
			"each up to 63 of a-z, 0-9 and _, not starting with a digit", table)
	}
	return nil
}

func checkResource(name string) error {
	switch {
	case name == "":
		return fmt.Errorf("%w: it is empty", ErrInvalidResource)
	case len(name) > MaxResourceLen:
		return fmt.Errorf("%w: it has %d bytes, and the limit is %d", ErrInvalidResource, len(name), MaxResourceLen)
	case !utf8.ValidString(name):
		return fmt.Errorf("%w: %q is not UTF-8", ErrInvalidResource, name)
	case strings.ContainsRune(name, 0):
		return fmt.Errorf("%w: %q contains NUL", ErrInvalidResource, name)
	}
	return nil
}

// quote lets a checked table name be a reserved word.
func quote(table, mark string) string {
	return mark + strings.ReplaceAll(table, ".", mark+"."+mark) + mark
}
