package kerberos

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/keytab"
)

// keytabFile logs in anew for each service ticket. Those last for hours, and this way there is no login to renew.
type keytabFile struct {
	path  string
	owner principal
}

func openKeytab(name, wanted string) (source, error) {
	path, isFile := fileOf(name)
	if !isFile || path == "" {
		return nil, fmt.Errorf("the keytab %q is not a file", name)
	}
	all := keytab.New()
	if err := load(path, all.Unmarshal); err != nil {
		return nil, fmt.Errorf("the keytab: %w", err)
	}
	wanted = strings.TrimSpace(wanted)
	var names []string
	var matches []principal
	for _, entry := range all.Entries {
		p := principal{strings.Join(entry.Principal.Components, "/"), entry.Principal.Realm}
		if slices.Contains(names, p.String()) {
			continue
		}
		names = append(names, p.String())
		if wanted == "" || wanted == p.name || wanted == p.String() {
			matches = append(matches, p)
		}
	}
	if len(matches) != 1 {
		return nil, fmt.Errorf("name one principal of the keytab %s, which has %q", path, names)
	}
	k := keytabFile{path, matches[0]}
	_, err := k.newestKeys()
	return k, err
}

func (k keytabFile) client() principal { return k.owner }

func (k keytabFile) ticketFor(server principal, p profile) (*ticket, error) {
	keys, err := k.newestKeys()
	if err != nil {
		return nil, err
	}
	kdc := kdcs{k.owner, keys, p}
	login, err := kdc.logIn()
	if err != nil {
		return nil, err
	}
	return kdc.ticketFor(server, login)
}

// newestKeys leaves out older versions, since gokrb5 goes by their dates, which may be the same.
func (k keytabFile) newestKeys() (*keytab.Keytab, error) {
	all, newest := keytab.New(), keytab.New()
	if err := load(k.path, all.Unmarshal); err != nil {
		return nil, fmt.Errorf("the keytab: %w", err)
	}
	var version uint32
	for _, entry := range all.Entries {
		if entry.Principal.String() != k.owner.String() || !slices.Contains(aes(), entry.Key.KeyType) || entry.KVNO < version {
			continue
		}
		if entry.KVNO > version {
			version, newest.Entries = entry.KVNO, nil
		}
		newest.Entries = append(newest.Entries, entry)
	}
	if len(newest.Entries) == 0 {
		return nil, fmt.Errorf("the keytab %s has no AES key of %s", k.path, k.owner)
	}
	return newest, nil
}
