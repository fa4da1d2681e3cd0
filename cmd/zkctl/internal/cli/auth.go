package cli

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/session/kerberos"
)

// mechanism is the value of --sasl, and empty for none.
type mechanism string

const (
	digestMD5 mechanism = "digest-md5"
	gssapi    mechanism = "gssapi"
)

func (m *mechanism) String() string { return string(*m) }
func (*mechanism) Type() string     { return "mechanism" }

func (m *mechanism) Set(text string) error {
	switch strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(strings.TrimSpace(text))) {
	case "digestmd5", "digest":
		*m = digestMD5
	case "gssapi", "kerberos":
		*m = gssapi
	case "":
		*m = ""
	default:
		return errors.New("want digest-md5 or gssapi")
	}
	return nil
}

type kerberosFlags struct{ keytab, principal, service string }

func (c *connection) addSASLFlags(f *pflag.FlagSet) {
	f.Var(&c.sasl, "sasl", "authenticate with SASL: digest-md5, or gssapi for Kerberos")
	f.StringVar(&c.kerberos.keytab, "keytab", "", "`file` of keys for gssapi (default: the ticket cache of kinit)")
	f.StringVar(&c.kerberos.principal, "principal", "", "`name` to log in as, if the keytab has several")
	f.StringVar(&c.kerberos.service, "service-principal", "", "`name` of the servers for gssapi (default: zookeeper/HOST)")
}

// authentication is nil if there are no credentials. It refuses a setting that
// would have no effect, and so leave the user with an identity that they did not mean.
func (c *connection) authentication() (session.Option, error) {
	switch {
	case c.sasl == gssapi && c.authFile != "":
		return nil, errors.New("--sasl gssapi takes --keytab or the ticket cache, not --auth-file")
	case c.sasl == gssapi:
		return c.kerberos.option()
	case c.kerberos != kerberosFlags{}:
		return nil, errors.New("--keytab, --principal and --service-principal, or their variables, need --sasl gssapi")
	}
	user, password, err := c.credentials()
	switch {
	case err != nil:
		return nil, err
	case c.sasl == digestMD5 && user == "":
		return nil, errors.New("--sasl digest-md5 needs user:password, from --auth-file or " + authVariable)
	case c.sasl == digestMD5:
		return session.WithSASLDigest(user, password), nil
	case user != "":
		return session.WithDigestAuth(user, password), nil
	}
	return nil, nil
}

func (k kerberosFlags) option() (_ session.Option, err error) {
	var m session.SASLMechanism
	switch service := kerberos.WithService(k.service); {
	case k.keytab != "":
		m, err = kerberos.FromKeytab(k.keytab, k.principal, service)
	case k.principal != "":
		err = errors.New("--principal needs --keytab; a ticket cache has its own")
	default:
		m, err = kerberos.FromCache("", service)
	}
	return session.WithSASL(m), err
}
