package kerberos

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"

	"github.com/zkrecipes/zkrecipes/internal/errs"
)

// cacheFile is a ticket cache, which we only read.
type cacheFile struct {
	path  string
	owner principal
}

func openCache(name string, p profile) (source, error) {
	name = cacheName(name, p)
	path, isFile := fileOf(name)
	if !isFile {
		return nil, fmt.Errorf("the ticket cache %s is not a file, the only kind that can be read; "+
			"set KRB5CCNAME=FILE:/some/path and run kinit again", name)
	}
	_, owner, err := readCache(path)
	return cacheFile{path, owner}, err
}

func cacheName(name string, p profile) string {
	tokens := strings.NewReplacer("%{uid}", strconv.Itoa(os.Getuid()), "%{USERID}", strconv.Itoa(os.Getuid()),
		"%{euid}", strconv.Itoa(os.Geteuid()), "%{TEMP}", os.TempDir())
	return cmp.Or(name, os.Getenv("KRB5CCNAME"), tokens.Replace(cmp.Or(p.libDefault("default_ccache_name"), "/tmp/krb5cc_%{uid}")))
}

func readCache(path string) (_ *credentials.CCache, owner principal, _ error) {
	cache := new(credentials.CCache)
	if err := load(path, cache.Unmarshal); err != nil {
		return nil, owner, fmt.Errorf("the ticket cache: %w; run kinit", err)
	}
	return cache, principal{cache.GetClientPrincipalName().PrincipalNameString(), cache.GetClientRealm()}, nil
}

func (f cacheFile) client() principal { return f.owner }

func (f cacheFile) ticketFor(server principal, p profile) (*ticket, error) {
	cache, owner, err := readCache(f.path)
	if err != nil {
		return nil, err
	}
	// Another identity could not delete the nodes that the session has.
	if owner != f.owner {
		return nil, fmt.Errorf("%w: the Kerberos ticket cache %s was of %s, and is now of %s", errs.ErrPermission, f.path, f.owner, owner)
	}
	if t := find(cache, server); t != nil {
		return t, nil
	}
	login := find(cache, owner.granting(owner.realm))
	if login == nil {
		return nil, fmt.Errorf("%w: the Kerberos ticket of %s in %s has expired or is missing; run kinit", errs.ErrPermission, owner, f.path)
	}
	return kdcs{owner, keytab.New(), p}.ticketFor(server, login)
}

// find returns the newest valid ticket for a service, or nil.
func find(cache *credentials.CCache, service principal) *ticket {
	for _, entry := range slices.Backward(cache.GetEntries()) {
		t := &ticket{key: entry.Key, ends: entry.EndTime}
		err := t.Unmarshal(entry.Ticket)
		if err == nil && t.valid() && t.Realm == service.realm && t.SName.Equal(service.wireName()) {
			return t
		}
	}
	return nil
}
