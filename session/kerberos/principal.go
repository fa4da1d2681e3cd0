package kerberos

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/types"
)

// principal is a name such as "zookeeper/zk1", in a realm.
type principal struct{ name, realm string }

func (p principal) String() string { return p.name + "@" + p.realm }

func (p principal) wireName() types.PrincipalName {
	return types.NewPrincipalName(nametype.KRB_NT_PRINCIPAL, p.name)
}

// granting is the service of p's realm whose ticket gets the tickets of realm.
func (p principal) granting(realm string) principal { return principal{"krbtgt/" + realm, p.realm} }

// service names the servers' principals. An empty host or realm depends on the server.
type service struct{ name, host, realm string }

var serviceForm = regexp.MustCompile(`^([^/@\s]+)(?:/([^/@\s]+))?(?:@([^@\s]+))?$`)

func parseService(text string) (service, error) {
	parts := serviceForm.FindStringSubmatch(cmp.Or(strings.TrimSpace(text), "zookeeper"))
	if parts == nil {
		return service{}, fmt.Errorf("the service %q is not name, name/host or name/host@REALM", text)
	}
	if parts[2] == "_HOST" {
		parts[2] = ""
	}
	return service{parts[1], parts[2], parts[3]}, nil
}

// on is the principal of one server.
func (s service) on(server string, realmOf func(host string) string) principal {
	host := cmp.Or(s.host, strings.ToLower(strings.TrimSuffix(server, ".")))
	return principal{s.name + "/" + host, cmp.Or(s.realm, realmOf(host))}
}
