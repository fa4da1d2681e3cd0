package sasl

import (
	"regexp"
	"strings"
	"unicode"
)

var (
	directive = regexp.MustCompile(`(?s)^([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s",]*))\s*(?:,|$)`)
	escape    = regexp.MustCompile(`(?s)\\(.)`)
	escaper   = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// parseDirectives reads a list such as `realm="a",charset=utf-8`, and gives nil if it is
// malformed. Names are in lower case, and of a repeated one the last counts.
func parseDirectives(text string) map[string]string {
	values := map[string]string{}
	for {
		text = strings.TrimLeftFunc(text, isSeparator)
		if text == "" {
			return values
		}
		match := directive.FindStringSubmatch(text)
		if match == nil {
			return nil
		}
		values[strings.ToLower(match[1])] = escape.ReplaceAllString(match[2], "$1") + match[3]
		text = text[len(match[0]):]
	}
}

func isSeparator(r rune) bool { return r == ',' || unicode.IsSpace(r) }

func quote(value string) string { return `"` + escaper.Replace(value) + `"` }
