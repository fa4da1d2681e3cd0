package memory

import (
	"crypto/sha1"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/zkrecipes/zkrecipes/internal/wire"
)

const (
	permRead = 1 << iota
	permWrite
	permCreate
	permDelete
	permAdmin
	permAll = 1<<iota - 1
)

var openToAll = []wire.ACL{{Perms: permAll, Scheme: "world", ID: "anyone"}}

// authenticate takes any user and password, as a real server does.
func (c *conn) authenticate(scheme, credentials string) wire.Code {
	if scheme != "digest" {
		return wire.AuthFailed
	}
	user, _, _ := strings.Cut(credentials, ":")
	digest := sha1.Sum([]byte(credentials))
	if id := user + ":" + base64.StdEncoding.EncodeToString(digest[:]); !slices.Contains(c.digests, id) {
		c.digests = append(c.digests, id)
	}
	return wire.OK
}

// resolve returns an ACL as it is stored: with the connection's identities in place of the scheme "auth".
func (c *conn) resolve(asked []wire.ACL) (stored []wire.ACL, valid bool) {
	for _, acl := range asked {
		switch {
		case acl.Scheme == "auth" && len(c.digests) > 0:
			for _, id := range c.digests {
				stored = append(stored, wire.ACL{Perms: acl.Perms, Scheme: "digest", ID: id})
			}
		case acl.Scheme == "world" && acl.ID == "anyone", acl.Scheme == "digest" && strings.Count(acl.ID, ":") == 1:
			stored = append(stored, acl)
		default:
			return nil, false
		}
	}
	return stored, len(stored) > 0
}

// open returns the node at path, if the connection has one of perms on it.
func (t *tree) open(c *conn, path string, perms int32) (*node, wire.Code) {
	n := t.nodes[path]
	if n == nil {
		return nil, wire.NoNode
	}
	for _, acl := range n.acl {
		if acl.Perms&perms != 0 && (acl.Scheme == "world" || slices.Contains(c.digests, acl.ID)) {
			return n, wire.OK
		}
	}
	return nil, wire.NoAuth
}
