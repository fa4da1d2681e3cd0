package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestDurationsAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"5": 5 * time.Second, ".5": 500 * time.Millisecond, " 5S ": 5 * time.Second,
		"1h30m": 90 * time.Minute, "1.5d": 36 * time.Hour, "0": 0,
	} {
		var d duration
		require.NoError(t, d.Set(text), text)
		require.Equal(t, want, d.Duration(), text)
	}
	for _, text := range []string{"", "-1", "-1s", "d", "1h1d", "999999d", "NaN", "1,5"} {
		require.ErrorIs(t, new(duration).Set(text), errDuration, text)
	}
}

func FuzzDuration(f *testing.F) {
	f.Add("1.5d")
	f.Add("106751d")
	f.Fuzz(func(t *testing.T, text string) {
		var d, again duration
		if d.Set(text) == nil {
			require.GreaterOrEqual(t, d, duration(0))
			require.NoError(t, again.Set(d.String()))
			require.Equal(t, d, again)
		}
	})
}

func TestSecretFilesAsEditorsSaveThem(t *testing.T) {
	for _, content := range []string{
		"a:b:é", "a:b:é\r\n", "\n a : b:é \n\n", "\ufeffa:b:é\n", "\xff\xfea\x00:\x00b\x00:\x00\xe9\x00\r\x00\n\x00",
	} {
		c := connection{authFile: filepath.Join(t.TempDir(), "secret")}
		require.NoError(t, os.WriteFile(c.authFile, []byte(content), 0o600))
		user, password, err := c.credentials()
		require.NoError(t, err, "%q", content)
		require.Equal(t, []string{"a", "b:é"}, []string{user, password}, "%q", content)
	}
}

func TestCredentialsThatWouldBeAnotherIdentityAreRefused(t *testing.T) {
	for text, cause := range map[string]string{
		"digest:ops:pw": "scheme", "DIGEST : ops:pw": "scheme", "digest ops:pw": "scheme", "addauth digest ops:pw": "scheme", "sasl:ops:pw": "scheme",
		`ops:"pw"`: "quotes", "ops: 'pw';": "quotes", "ops:“pw”": "quotes", `"ops:pw"`: "quotes",
		"ZKCTL_AUTH=ops:pw": "variable", "export ZKCTL_AUTH=ops:pw": "variable", "# ops:pw": "comment",
	} {
		_, _, err := parseCredentials(text)
		require.ErrorContains(t, err, cause, text)
	}
	for text, want := range map[string][2]string{
		"digest:pw": {"digest", "pw"}, "digest :pw": {"digest", "pw"}, "author:a:b": {"author", "a:b"}, `ops:"p"w`: {"ops", `"p"w`}, "ops:p #w": {"ops", "p #w"},
	} {
		user, password, err := parseCredentials(text)
		require.NoError(t, err, text)
		require.Equal(t, want, [2]string{user, password})
	}
}

func TestHostsAsPeopleTypeThem(t *testing.T) {
	for _, c := range []struct {
		typed, host string
		want        bool
	}{
		{" WEB1 ", "web1", true}, {"web1", "web1.example.com", true}, {"web1.example.com", "web1", true}, {"web*", "web12", true},
		{"web1", "web12", false}, {"web1.eu", "web1.us", false}, {"10", "10.0.0.1", false}, {"web.", "web1", false}, {".x", "", false},
	} {
		var p pattern
		require.NoError(t, p.Set(c.typed))
		require.Equal(t, c.want, p.matchesHost(c.host), c)
	}
}

func FuzzCredentials(f *testing.F) {
	for _, seed := range []string{"a:b", "", "a", ":b", "a:b\nc:d", `"a:b"`, "a\x00:b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		const secret = "hunter2"
		user, password, err := parseCredentials(text + secret)
		if err != nil {
			require.NotContains(t, err.Error(), secret)
			return
		}
		require.NotEmpty(t, user)
		require.False(t, strings.ContainsAny(user, ":\r\n"))
		require.True(t, strings.HasSuffix(password, secret))
	})
}
