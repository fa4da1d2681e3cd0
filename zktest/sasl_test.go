package zktest_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/zktest"
)

// The integration module has the clients for the settings that work.
func TestSASLSettingsThatCannotWorkAreRefused(t *testing.T) {
	t.Parallel()
	user, kerberos := zktest.WithSASLUser("anna", "secret"), zktest.WithKerberos("zookeeper/127.0.0.1@A", "keytab")
	for _, c := range []struct {
		cause   string
		options []zktest.Option
	}{
		{"needs WithSASLUser or WithKerberos", []zktest.Option{zktest.WithRequiredSASL()}},
		{"only one SASL mechanism", []zktest.Option{user, kerberos}},
		{"want name/host@REALM", []zktest.Option{zktest.WithKerberos("zookeeper", "keytab")}},
		{"JAAS would expand", []zktest.Option{zktest.WithSASLUser("anna", "${secret}")}},
		{"without TLS, SASL", []zktest.Option{user}},
		{"without TLS, SASL", []zktest.Option{kerberos, zktest.WithRequiredSASL()}},
	} {
		_, err := zktest.Launch(t.Context(), append(c.options, zktest.WithRuntime(zktest.Memory))...)
		require.ErrorContains(t, err, c.cause)
	}
}
