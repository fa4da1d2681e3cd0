package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
)

// maxIncludes bounds how deep files include others, and so ends a loop.
const maxIncludes = 5

// profile is krb5.conf. gokrb5 follows no include, and fails on some settings
// that distributions ship, so it gets to see only what it needs.
type profile map[setting][]string

// setting is a place in krb5.conf. Only some sections have blocks, such as one for each realm.
type setting struct{ section, block, name string }

// readProfile reads the files that MIT Kerberos would. As there, the default one may be missing.
func readProfile(paths string) (profile, error) {
	p, paths := profile{}, cmp.Or(paths, os.Getenv("KRB5_CONFIG"))
	var missing error
	for _, path := range filepath.SplitList(cmp.Or(paths, "/etc/krb5.conf")) {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			missing = err
		} else if err := p.read(path, 0); err != nil {
			return nil, err
		}
	}
	if paths != "" && len(p) == 0 && missing != nil {
		return nil, missing
	}
	return p, nil
}

func (p profile) read(path string, depth int) error {
	if depth > maxIncludes {
		return fmt.Errorf("%s is included in a loop", path)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return p.parse(string(text), func(directive, path string) error {
		if directive == "include" {
			return p.read(path, depth+1)
		}
		return p.readDir(path, depth+1)
	})
}

// includable spares an editor's backups and a package manager's leftovers.
var includable = regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`)

func (p profile) readDir(dir string, depth int) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if err == nil && !entry.IsDir() && includable.MatchString(entry.Name()) {
			err = p.read(filepath.Join(dir, entry.Name()), depth)
		}
	}
	return err
}

var inclusion = regexp.MustCompile(`^(include|includedir)\s+([^=\s].*)$`)

func (p profile) parse(text string, include func(directive, path string) error) error {
	var section string
	var blocks []string
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimSpace(line)
		name, value, isSetting := strings.Cut(line, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		switch included := inclusion.FindStringSubmatch(line); {
		case line == "" || line[0] == '#' || line[0] == ';':
		case included != nil:
			if err := include(included[1], included[2]); err != nil {
				return err
			}
		case line[0] == '[':
			section, _, _ = strings.Cut(line[1:], "]")
			blocks = nil
		case line[0] == '}':
			blocks = blocks[:max(0, len(blocks)-1)]
		case isSetting && (value == "" || value[0] == '{'): // the brace may be on the next line
			blocks = append(blocks, name)
		case isSetting:
			at := setting{section, strings.Join(blocks, " "), name}
			p[at] = append(p[at], strings.Trim(value, `"`))
		}
	}
	return nil
}

// libDefault is a value in [libdefaults], where the first one counts.
func (p profile) libDefault(name string) string {
	return cmp.Or(p[setting{section: "libdefaults", name: name}]...)
}

// config returns a new copy each time, since gokrb5 reorders the KDCs in it.
func (p profile) config() (*config.Config, error) {
	text := "[libdefaults]\ndns_lookup_kdc = true\n" // MIT's default
	for _, name := range []string{"dns_lookup_kdc", "udp_preference_limit", "clockskew", "ticket_lifetime"} {
		if value := p.libDefault(name); value != "" {
			text += name + " = " + value + "\n"
		}
	}
	c, err := config.NewFromString(text)
	if err != nil {
		return nil, fmt.Errorf("krb5.conf: %w", err)
	}
	c.LibDefaults.DefaultTGSEnctypeIDs = aes()
	for at, values := range p {
		switch {
		case at.section == "domain_realm":
			c.DomainRealm[strings.ToLower(at.name)] = values[0]
		case at.section == "realms" && at.name == "kdc":
			c.Realms = append(c.Realms, config.Realm{Realm: at.block, KDC: withPorts(values)})
		}
	}
	return c, nil
}

// aes lists the types of key that we use. The older ones have tokens of another format, which gokrb5 lacks.
func aes() []int32 {
	return []int32{etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA1_96, etypeID.AES256_CTS_HMAC_SHA384_192, etypeID.AES128_CTS_HMAC_SHA256_128}
}

func withPorts(kdcs []string) (addresses []string) {
	for _, kdc := range kdcs {
		kdc, _, _ = strings.Cut(strings.ReplaceAll(kdc, "\t", " "), " ") // as MIT does, which drops a comment
		if _, _, err := net.SplitHostPort(kdc); err != nil {
			kdc = net.JoinHostPort(strings.Trim(kdc, "[]"), "88")
		}
		addresses = append(addresses, kdc)
	}
	return addresses
}
