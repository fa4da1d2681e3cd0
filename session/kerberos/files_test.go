package kerberos

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/internal/errs"
)

var noConfig = WithConfig(os.DevNull)

func write(t *testing.T, dir, name, content string) string {
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// keytabOf gives each principal a key that is readable text, with its place as its version.
func keytabOf(t *testing.T, kind int32, principals ...principal) string {
	keys := keytab.New()
	for i, p := range principals {
		require.NoError(t, keys.AddEntry(p.name, p.realm, "password", time.Unix(1, 0), uint8(i+1), etypeID.RC4_HMAC))
		keys.Entries[i].Key.KeyType, keys.Entries[i].Key.KeyValue = kind, fmt.Appendf(nil, "secret-key-no-%02d", i+1)
	}
	data, err := keys.Marshal()
	require.NoError(t, err)
	return string(data)
}

func TestAKeytabsPrincipalMayBeShortenedWhileItIsTheOnlyMatch(t *testing.T) {
	anna, ben, otherBen := principal{"anna/host", "A"}, principal{"ben", "A"}, principal{"ben", "B"}
	dir := t.TempDir()
	one := write(t, dir, "one", keytabOf(t, etypeID.AES128_CTS_HMAC_SHA1_96, anna, anna))
	three := write(t, dir, "three", keytabOf(t, etypeID.AES128_CTS_HMAC_SHA1_96, anna, ben, otherBen))
	for given, want := range map[[2]string]principal{{one, ""}: anna, {"FILE:" + three, " anna/host "}: anna, {three, "ben@B"}: otherBen} {
		opened, err := openKeytab(given[0], given[1])
		require.NoError(t, err, given)
		require.Equal(t, want, opened.client())
	}
	for _, name := range []string{"", "ben", "anna", "ben@b"} {
		_, err := FromKeytab(three, name, noConfig)
		require.ErrorIs(t, err, errs.ErrInvalidArgument)
		require.ErrorContains(t, err, `"anna/host@A" "ben@A" "ben@B"`)
	}
}

func TestOnlyTheNewestKeysOfAKeytabCount(t *testing.T) {
	anna := principal{"anna", "A"}
	path := write(t, t.TempDir(), "keytab", keytabOf(t, etypeID.AES128_CTS_HMAC_SHA1_96, anna, anna, principal{"ben", "A"}))
	keys, err := keytabFile{path, anna}.newestKeys()
	require.NoError(t, err)
	require.Len(t, keys.Entries, 1)
	require.EqualValues(t, 2, keys.Entries[0].KVNO)
}

func TestUnusableFilesAreNamedAndNeverQuoted(t *testing.T) {
	dir, anna := t.TempDir(), principal{"anna", "A"}
	whole := keytabOf(t, etypeID.AES128_CTS_HMAC_SHA1_96, anna, anna)
	for cause, path := range map[string]string{
		"damaged":      write(t, dir, "cut", whole[:len(whole)-1]),
		"another kind": write(t, dir, "text", "secret-key"),
		"no AES key":   write(t, dir, "old", keytabOf(t, etypeID.RC4_HMAC, anna)),
		"not a file":   "MEMORY:keys",
		"absent":       filepath.Join(dir, "absent"),
	} {
		_, err := FromKeytab(path, "", noConfig)
		require.ErrorIs(t, err, errs.ErrInvalidArgument)
		require.ErrorContains(t, err, cause)
		require.NotContains(t, err.Error(), "secret-key")
	}
	for _, content := range []string{"", "\x05", "\x05\x04\x00\x00\x00\x00", "secret-key"} {
		_, err := FromCache(write(t, dir, "cache", content), noConfig)
		require.ErrorContains(t, err, "damaged, or another kind of file; run kinit")
	}
}

func TestTheTicketCacheIsFoundAsMITFindsIt(t *testing.T) {
	configured := profile{{section: "libdefaults", name: "default_ccache_name"}: {"KEYRING:persistent:%{uid}"}}
	t.Setenv("KRB5CCNAME", "")
	require.Equal(t, fmt.Sprint("/tmp/krb5cc_", os.Getuid()), cacheName("", nil))
	_, err := openCache("", configured)
	require.ErrorContains(t, err, fmt.Sprintf("KEYRING:persistent:%d is not a file", os.Getuid()))
	t.Setenv("KRB5CCNAME", "FILE:/variable")
	require.Equal(t, "FILE:/variable", cacheName("", configured))
	require.Equal(t, "/given", cacheName("/given", configured))

	for name, want := range map[string]string{"FILE:/a:b": "/a:b", "/a:b": "/a:b", `C:\a`: `C:\a`} {
		path, isFile := fileOf(name)
		require.True(t, isFile)
		require.Equal(t, want, path)
	}
}

func TestServiceNames(t *testing.T) {
	for text, want := range map[string]string{
		"": "zookeeper/zk1.example.com@MAPPED", " zk ": "zk/zk1.example.com@MAPPED", "zk@B": "zk/zk1.example.com@B",
		"zk/_HOST@B": "zk/zk1.example.com@B", "zk/ensemble": "zk/ensemble@MAPPED",
	} {
		s, err := parseService(text)
		require.NoError(t, err)
		require.Equal(t, want, s.on("ZK1.example.com.", func(string) string { return "MAPPED" }).String())
	}
	for _, text := range []string{"/host", "zk/", "a/b/c", "zk@", "z k"} {
		_, err := FromCache("", WithService(text))
		require.ErrorContains(t, err, "name/host@REALM", text)
	}
}
