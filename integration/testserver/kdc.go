package testserver

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// The realms of a KDC. Clients of Realm can get the tickets of TrustingRealm.
const (
	Realm         = "ZKRECIPES.TEST"
	TrustingRealm = "TRUSTING.TEST"
)

// KDC is MIT's Kerberos key distribution centre. It reads no configuration but its own.
type KDC struct{ *Server }

// StartKDC starts a KDC with no clients or services.
func StartKDC(ctx context.Context) (*KDC, error) {
	server, err := Start(ctx, Daemon{
		Package: "krb5-kdc krb5-admin-server krb5-user",
		BinDirs: "/usr/sbin",
		Env:     kdcEnv,
		Files:   func(s Site) map[string]string { return map[string]string{"krb5.conf": kdcConfig(s)} },
		Setup: func(string) []string {
			return []string{"sh", "-ec", `PATH=$PATH:/usr/sbin
				for realm; do
					kdb5_util -r $realm -P master create -s
					kadmin.local -r $realm addprinc -pw trust krbtgt/$2@$1
				done`, "sh", Realm, TrustingRealm}
		},
		Command: func(Site) []string { return []string{"krb5kdc", "-n", "-r", Realm, "-r", TrustingRealm} },
		Ready:   "commencing operation",
	})
	if err != nil {
		return nil, err
	}
	return &KDC{server}, nil
}

func kdcEnv(dir string) []string {
	config := filepath.Join(dir, "krb5.conf")
	return []string{"KRB5_CONFIG=" + config, "KRB5_KDC_PROFILE=" + config}
}

// kdcConfig serves the KDC and its clients alike.
func kdcConfig(s Site) string {
	text := `[libdefaults]
default_realm = ` + Realm + `
dns_lookup_kdc = false
dns_canonicalize_hostname = false
[logging]
kdc = STDERR
[realms]
`
	for _, realm := range []string{Realm, TrustingRealm} {
		text += strings.NewReplacer("REALM", realm, "ADDR", s.Addr(), "DIR", s.Dir).Replace(`REALM = {
	kdc = ADDR
	kdc_listen = ADDR
	kdc_tcp_listen = ADDR
	database_name = DIR/REALM.db
	key_stash_file = DIR/REALM.stash
	default_principal_flags = +preauth
}
`)
	}
	return text
}

// Config returns the path of krb5.conf for the KDC's clients.
func (k *KDC) Config() string { return filepath.Join(k.site.Dir, "krb5.conf") }

// Add creates a principal, with any further arguments of kadmin's addprinc, and returns the path of its keytab.
func (k *KDC) Add(principal string, args ...string) (keytab string, _ error) {
	keytab = filepath.Join(k.site.Dir, url.PathEscape(principal)+".keytab")
	if err := k.admin(principal, append([]string{"addprinc", "-randkey"}, args...)...); err != nil {
		return "", err
	}
	return keytab, k.admin(principal, "ktadd", "-norandkey", "-k", keytab)
}

// Rotate gives a principal new keys, and adds them to keytab.
func (k *KDC) Rotate(principal, keytab string) error {
	return k.admin(principal, "ktadd", "-k", keytab)
}

// Kinit logs a principal in to the ticket cache at path, with any further arguments of kinit.
func (k *KDC) Kinit(principal, keytab, cache string, args ...string) error {
	return k.run(append(append([]string{"kinit", "-k", "-t", keytab, "-c", "FILE:" + cache}, args...), principal))
}

func (k *KDC) admin(principal string, command ...string) error {
	_, realm, _ := strings.Cut(principal, "@")
	return k.run(slices.Concat([]string{"kadmin.local", "-r", cmp.Or(realm, Realm)}, command, []string{principal}))
}

func (k *KDC) run(argv []string) error {
	cmd, err := k.command(argv)
	if err != nil {
		return err
	}
	output, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("testserver: %s: %w\n%s", cmd, err, output)
	}
	return nil
}
