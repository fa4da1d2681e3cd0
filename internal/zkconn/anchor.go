package zkconn

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/order"
)

// A server stores each distinct ACL once, under an id that it drops with the ACL's last znode. A snapshot
// has the ids that existed at its start. If an ACL gets a new id during the snapshot, the server cannot
// start from it ("Failed to fetch acls"). An anchor is a persistent znode that keeps the id alive.

// maxAnchorCount bounds the anchors whose ACLs differ only in digest passwords.
const maxAnchorCount = 64

// AnchorACL makes sure that the chroot has an anchor with the session's ACL. It also makes Size exact.
func (c *Conn) AnchorACL() error {
	if !slices.ContainsFunc(c.config.ACL, func(entry ACL) bool { return entry.Scheme == "auth" || entry.Scheme == "digest" }) {
		path := getAnchorPath(c.config.ACL, 0)
		_, exists, err := c.Stat(c.ctx, path)
		if exists || errors.Is(err, errs.ErrPermission) {
			return nil
		}
		return c.createIfMissing(Op{Type: CreatePersistent, Path: path})
	}

	// Only the server knows the identities that "auth" stands for, so a temporary znode shows them.
	sample := Op{Type: CreateEphemeral, Path: fmt.Sprintf("/%ssession-%x", order.ReservedPrefix, uint64(c.ID()))}
	if err := c.createIfMissing(sample); err != nil {
		return err
	}
	defer func() { _ = c.writeUntilAnswered(sample.Undo()) }() // otherwise it ends with the session
	storedACL, err := c.getACL(sample.Path)
	if err != nil {
		return err
	}
	c.aclSize.Store(getACLSize(storedACL))
	return c.findOrCreateAnchor(storedACL)
}

// findOrCreateAnchor tries the anchor paths of storedACL in order. An anchor with another ACL belongs to another password.
func (c *Conn) findOrCreateAnchor(storedACL []ACL) error {
	for index := 0; index < maxAnchorCount; {
		path := getAnchorPath(storedACL, index)
		anchorACL, err := c.getACL(path)
		switch {
		case errors.Is(err, ErrNoNode):
			err = c.createIfMissing(Op{Type: CreatePersistent, Path: path})
		case err == nil && slices.Equal(anchorACL, storedACL):
			return nil
		case err == nil || errors.Is(err, errs.ErrPermission):
			index, err = index+1, nil
		}
		if err != nil {
			return err
		}
	}
	return fmt.Errorf("%w: this identity has anchors for %d other passwords, such as %q; delete the unused ones",
		errs.ErrLimit, maxAnchorCount, getAnchorPath(storedACL, 0))
}

// getAnchorPath hashes the permissions and names in acl. It omits password digests, since anyone may list the result.
func getAnchorPath(acl []ACL, index int) string {
	hash := sha256.New()
	for _, entry := range acl {
		name := entry.ID
		if entry.Scheme == "digest" {
			name, _, _ = strings.Cut(name, ":")
		}
		fmt.Fprintf(hash, "%d %q %q\n", entry.Perms, entry.Scheme, name)
	}
	fmt.Fprint(hash, index)
	return fmt.Sprintf("/%s%x", order.ReservedPrefix, hash.Sum(nil)[:8])
}

// createIfMissing creates a child of the chroot, and the chroot if it is missing.
func (c *Conn) createIfMissing(create Op) error {
	err := c.writeUntilAnswered(create)
	for errors.Is(err, ErrNoNode) {
		var ancestors []Op
		ancestors, err = c.Ancestors(c.ctx, create.Path, CreatePersistent)
		if err == nil {
			err = c.writeUntilAnswered(append(ancestors, create)...)
		}
		if errors.Is(err, ErrNodeExists) { // another session may have created only the chroot
			err = c.writeUntilAnswered(create)
		}
	}
	if errors.Is(err, ErrNodeExists) {
		return nil
	}
	return err
}

func (c *Conn) writeUntilAnswered(ops ...Op) error {
	for {
		_, err := c.Write(ops)
		if !errors.Is(err, ErrInterrupted) {
			return err
		}
	}
}
