package kerberos

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// shipped has what gokrb5 alone would fail on.
const shipped = `# comment
[libdefaults]
 dns_canonicalize_hostname = fallback
 udp_preference_limit = 1
 udp_preference_limit = 2
[realms]
 A = {
  auth_to_local_names = {
   kdc = a user of that name
  }
  kdc = one.example.com # the first
  ; kdc = retired.example.com
 }
 B =
 {
  kdc = [::1]
 }
[domain_realm]
 .Example.com = A
`

func TestConfigurationIsReadAsMITReadsIt(t *testing.T) {
	dir, included := t.TempDir(), t.TempDir()
	write(t, included, "more.conf", "[realms]\nA = {\nkdc = two.example.com:750\n}")
	write(t, included, "more.conf.orig", "[realms]\nA = {\nkdc = stale.example.com\n}")
	first := write(t, dir, "first", "\ufeff"+strings.ReplaceAll(shipped+"includedir "+included, "\n", "\r\n"))
	second := write(t, dir, "second", "include "+write(t, dir, "third", "[libdefaults]\nudp_preference_limit = 3\ndns_lookup_kdc = no"))
	t.Setenv("KRB5_CONFIG", strings.Join([]string{first, filepath.Join(dir, "absent"), second}, string(os.PathListSeparator)))

	p, err := readProfile("")
	require.NoError(t, err)
	c, err := p.config()
	require.NoError(t, err)
	require.Equal(t, 1, c.LibDefaults.UDPPreferenceLimit)
	require.False(t, c.LibDefaults.DNSLookupKDC)
	require.Equal(t, "A", c.ResolveRealm("zk1.example.com"))
	kdcs := map[string][]string{}
	for _, realm := range c.Realms {
		kdcs[realm.Realm] = realm.KDC
	}
	require.Equal(t, []string{"one.example.com:88", "two.example.com:750"}, kdcs["A"])
	require.Equal(t, []string{"[::1]:88"}, kdcs["B"])
}

func TestBadConfigurationIsNamed(t *testing.T) {
	dir := t.TempDir()
	for cause, path := range map[string]string{
		"absent":    filepath.Join(dir, "absent"),
		"loop":      write(t, dir, "self", "include "+filepath.Join(dir, "self")),
		"clockskew": write(t, dir, "value", "[libdefaults]\nclockskew = some"),
	} {
		_, err := FromCache("", WithConfig(path))
		require.ErrorContains(t, err, "krb5.conf")
		require.ErrorContains(t, err, cause)
	}
}

func FuzzProfile(f *testing.F) {
	for _, seed := range []string{shipped, "}", "[", "=", "[libdefaults]\nclockskew = 1:2d", "[realms]\nkdc = \"\""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p := profile{}
		require.NoError(t, p.parse(text+"\n[domain_realm]\nlast.test = LAST", func(_, _ string) error { return nil }))
		require.Contains(t, p[setting{section: "domain_realm", name: "last.test"}], "LAST", "a new section starts afresh")
		_, _ = p.config() // it may fail, but not panic
	})
}
