package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// authVariable is the one variable that holds a secret. A command never inherits it.
const authVariable = "ZKCTL_AUTH"

const maxFile = 4 << 20

// credentials returns no user if none is configured.
func (c *connection) credentials() (user, password string, err error) {
	source, text := authVariable, os.Getenv(authVariable)
	if c.authFile != "" {
		// The name is not repeated: it may be the secret itself, given by mistake.
		source = "the file of --auth-file"
		content, err := readText(c.authFile)
		if err != nil {
			return "", "", fmt.Errorf("cannot read %s: %w", source, cmp.Or(errors.Unwrap(err), err))
		}
		text = string(content)
	} else if text == "" {
		return "", "", nil
	}
	if user, password, err = parseCredentials(text); err != nil {
		err = fmt.Errorf("%s must be one line, user:password, but %w", source, err)
	}
	return user, password, err
}

const quotes = "\"'`“”‘’"

var (
	inQuotes = regexp.MustCompile("^[" + quotes + "].*[" + quotes + "][,;]?$")
	// As in an ACL, or in zkCli's addauth.
	schemeFirst = regexp.MustCompile(`(?i)^(addauth\s+)?(digest|sasl|auth)(\s*:.*:|\s+[^:\s])`)
	notAUser    = regexp.MustCompile(`(?i)^#|^export\s|` + authVariable + `\s*=`)
)

// parseCredentials never quotes the text in an error.
func parseCredentials(text string) (user, password string, err error) {
	text = strings.TrimSpace(text)
	user, password, found := strings.Cut(text, ":")
	user, password = strings.TrimSpace(user), strings.TrimSpace(password)
	switch {
	case text == "":
		err = errors.New("it is empty")
	case strings.ContainsAny(text, "\r\n"):
		err = errors.New("it has several lines")
	case strings.ContainsAny(text, "\x00\uFFFD"):
		err = errors.New("it is not UTF-8 text")
	case !found:
		err = errors.New("it has no colon")
	case user == "" || password == "":
		err = errors.New("one of the two is empty")
	// A server accepts any user and password, so each of the rest would silently be another identity.
	case strings.ContainsAny(user, quotes):
		err = errors.New("it is in quotes")
	case inQuotes.MatchString(password):
		err = errors.New("the password is in quotes")
	case schemeFirst.MatchString(text):
		err = errors.New("it starts with a scheme, such as digest; leave that out")
	case notAUser.MatchString(user):
		err = errors.New("it is a comment or sets a variable")
	default:
		return user, password, nil
	}
	return "", "", err
}

// readText reads a file as an editor saved it, with or without a byte order mark.
func readText(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(transform.NewReader(io.LimitReader(f, maxFile), unicode.BOMOverride(unicode.UTF8.NewDecoder())))
}
