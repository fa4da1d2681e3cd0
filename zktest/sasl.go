package zktest

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/zkrecipes/zkrecipes/internal/wire"
)

// WithSASLUser makes servers take SASL's DIGEST-MD5 from this user. Give it once for each user.
func WithSASLUser(user, password string) Option {
	return func(s *settings) { s.sasl.passwords[user] = password }
}

// WithKerberos makes servers take SASL's GSSAPI as principal, whose keys are in the file keytab. Clients
// reach them at 127.0.0.1, so by default they expect "zookeeper/127.0.0.1@REALM". Only clients need
// a KDC and its krb5.conf. A server has one mechanism, so this excludes [WithSASLUser].
func WithKerberos(principal, keytab string) Option {
	return func(s *settings) { s.sasl.principal, s.sasl.keytab = principal, keytab }
}

// WithRequiredSASL makes servers turn away a client that sends a request before SASL. It needs
// [WithSASLUser] or [WithKerberos]. With [WithRequiredAuth] as well, either kind of credentials will do.
// [Link.Expire] gets in by ZooKeeper's scheme "key", and so fails while there is a node "/key".
func WithRequiredSASL() Option { return func(s *settings) { s.sasl.required = true } }

type saslSettings struct {
	passwords         map[string]string
	principal, keytab string
	required          bool
}

func (s saslSettings) kerberos() bool { return s.principal != "" || s.keytab != "" }
func (s saslSettings) offered() bool  { return s.kerberos() || len(s.passwords) > 0 }

func (s saslSettings) validate() error {
	name, realm, _ := strings.Cut(s.principal, "@")
	switch {
	case s.required && !s.offered():
		return errors.New("WithRequiredSASL needs WithSASLUser or WithKerberos")
	case s.kerberos() && len(s.passwords) > 0:
		return errors.New("WithKerberos and WithSASLUser: a server has only one SASL mechanism")
	case s.kerberos() && (!strings.Contains(name, "/") || realm == ""):
		return fmt.Errorf("principal %q: want name/host@REALM", s.principal)
	}
	for user, password := range s.passwords {
		if user == "" || password == "" || strings.Contains(password, "${") {
			return errors.New(`WithSASLUser: want a user and a password, without the "${" that JAAS would expand`)
		}
	}
	return nil
}

// addTo adds a server's side of SASL to its files.
func (s saslSettings) addTo(files map[string][]byte) (err error) {
	if !s.offered() {
		return nil
	}
	module := "org.apache.zookeeper.server.auth.DigestLoginModule required"
	for _, user := range slices.Sorted(maps.Keys(s.passwords)) {
		module += "\n" + jaasQuote("user_"+user) + "=" + jaasQuote(s.passwords[user])
	}
	if s.kerberos() {
		// As no initiator it asks no KDC, which a container could not reach.
		module = `com.sun.security.auth.module.Krb5LoginModule required isInitiator=false useKeyTab=true storeKey=true ` +
			`keyTab="server.keytab" principal=` + jaasQuote(s.principal)
		_, realm, _ := strings.Cut(s.principal, "@")
		files["krb5.conf"] = fmt.Appendf(nil, "[libdefaults]\ndefault_realm = %s\n", realm)
		files["server.keytab"], err = os.ReadFile(s.keytab)
	}
	files["jaas.conf"] = fmt.Appendf(nil, "Server {\n%s;\n};\n", module)
	return err
}

func jaasQuote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`).Replace(text) + `"`
}

// addProperties adds a server's side of SASL to its Java properties.
func (s saslSettings) addProperties(properties map[string]string) {
	const providers, schemes = "org.apache.zookeeper.server.auth.", "zookeeper.enforce.auth.schemes"
	if s.offered() {
		properties["java.security.auth.login.config"] = "jaas.conf"
		properties["zookeeper.authProvider.sasl"] = providers + "SASLAuthenticationProvider"
	}
	if s.kerberos() {
		properties["java.security.krb5.conf"] = "krb5.conf"
	}
	if s.required {
		properties["zookeeper.authProvider.key"] = providers + "KeyAuthenticationProvider"
		properties["zookeeper.enforce.auth.enabled"] = "true"
		properties[schemes] = strings.TrimSuffix("sasl,key,"+properties[schemes], ",")
	}
}

// passkey is what Expire presents: a server that enforces authentication closes no session without it.
// The scheme "key" takes anybody, and spares zktest a Kerberos client and its users gokrb5.
func (s *settings) passkey() wire.Request {
	if s.sasl.required {
		return wire.Auth("key", "0")
	}
	return wire.DigestAuth("zktest:expire")
}
