package zpath

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/internal/errs"
)

func TestCleanNamesTheFault(t *testing.T) {
	for path, fault := range map[string]string{
		"": "empty", "/": "root", "a": "start with a slash", "/a//b": "two slashes", "/a/../b": "relative", "/a/.": "relative",
		"/a ": "white space", "/a\r\n": "white space", "/\xff": "UTF-8", "/a\x00b": "U+0000", "/🔒": "U+1F512",
		"/\ue000": "U+E000", "/\uffff": "U+FFFF",
		"/" + strings.Repeat("a", MaxLength): "limit is 4096", strings.Repeat("/a", MaxDepth+1): "64 segments",
	} {
		_, err := Clean(path)
		require.ErrorIs(t, err, errs.ErrInvalidPath)
		require.ErrorContains(t, err, fault)
	}
}

func TestCleanDropsTrailingSlashes(t *testing.T) {
	for _, path := range []string{"/é/a b/...", "/é/a b/.../", "/é/a b/...//"} {
		clean, err := Clean(path)
		require.NoError(t, err)
		require.Equal(t, "/é/a b/...", clean)
	}
}

// A segment that can be read back cannot collide with another.
func FuzzEscapeIsValidAndReversible(f *testing.F) {
	for _, text := range []string{".", "..", "%", "%2E", "a/b", " a ", "🔒", "\xff\x00", "a+b"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if text == "" || len(text) > MaxLength/4 {
			t.Skip()
		}
		segment := Escape(text)
		clean, err := Clean("/" + segment)
		require.NoError(t, err)
		require.Equal(t, segment, Base(clean))
		require.NotEqual(t, Escape(""), segment)
		back, err := url.PathUnescape(segment)
		require.NoError(t, err)
		require.Equal(t, text, back)
	})
}

func TestConnectStringsAsPeopleTypeThem(t *testing.T) {
	for _, connect := range []string{
		"a:2181,[::1]:2181/app", " a , ::1 /app/\r\n", "A,[::1],/app", "a,a:02181,,[::1]/app,",
	} {
		servers, chroot, err := ParseConnect(connect)
		require.NoError(t, err, connect)
		require.Equal(t, []string{"a:2181", "[::1]:2181"}, servers, connect)
		require.Equal(t, "/app", chroot, connect)
	}
}

func TestChrootsThatPeopleMeanAreKept(t *testing.T) {
	for _, want := range []string{"/kafka", "/apps/billing-v2.1/eu_west", "/env:prod/team=pay", "/données/支付", "/a%2Fb", "/2181"} {
		_, chroot, err := ParseConnect("a" + want)
		require.NoError(t, err)
		require.Equal(t, want, chroot)
	}
}

func TestBadConnectStringsNameTheFault(t *testing.T) {
	for connect, fault := range map[string]string{
		" , ": "no server", "/app": "no server", "a:x": "port", "a:0": "port", "a:70000": "port", ":2181": "host",
		"a b": "commas", "a:1;b:1": "commas", "a/x,b/x": "once", "a/../x": "relative",
		"a/app;b/app": `";"`, "a/app;": `";"`, "a/app b/app": `" "`, "a/app\nb/app": "slip", "a/app|b/app": "slip", `a/app"`: "slip",
		"a/app:2181": "a port", "a:2181/b:2181/app": "a port", "10.0.0.1/10.0.0.2/app": "an address", "a/app?timeout=5": "slip",
		"a/app#prod": "slip", "a/$ROOT": "slip", "a/{{root}}": "slip", "a/%s": "slip", "a/app\u200b": `\u200b`, `a/app\x`: "slip",
		"::1:2181": "brackets", "a,2001:db8::7:2181/app": "brackets", "1:2:3:4:5:6:7:8:2181": "brackets",
		"zk://u:hunter2@a": "URL", "u:hunter2@a": "credentials",
	} {
		_, _, err := ParseConnect(connect)
		require.ErrorIs(t, err, errs.ErrInvalidArgument, connect)
		require.ErrorContains(t, err, fault, connect)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzParseConnectReadsItsOwnOutput(f *testing.F) {
	for _, connect := range []string{"a", "a:1, b/x/", "[fe80::1%eth0]:1", "::1,"} {
		f.Add(connect)
	}
	f.Fuzz(func(t *testing.T, connect string) {
		servers, chroot, err := ParseConnect(connect)
		if err != nil {
			require.ErrorIs(t, err, errs.ErrInvalidArgument)
			return
		}
		again, root, err := ParseConnect(strings.Join(servers, ",") + chroot)
		require.NoError(t, err)
		require.Equal(t, servers, again)
		require.Equal(t, chroot, root)
	})
}
