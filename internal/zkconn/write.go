package zkconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-zookeeper/zk"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
)

// OpType is what an Op does.
type OpType uint8

// The types of Op.
const (
	CreatePersistent OpType = iota
	CreateEphemeral
	CreateSequential // and ephemeral
	CreateContainer
	Delete
	DeleteVersion
	Set
	Check
)

var createFlags = [...]int32{
	CreatePersistent: 0, CreateEphemeral: zk.FlagEphemeral,
	CreateSequential: zk.FlagEphemeral | zk.FlagSequence, CreateContainer: zk.FlagContainer,
}

// AnyVersion matches every version of a node.
const AnyVersion = -1

// Op is one step of a write.
type Op struct {
	Type OpType
	// Relink makes the create of a non-sequential znode survive a log replay: see relink.go. It is
	// only for znodes that get no children.
	Relink bool
	// Version is the one that DeleteVersion, Set and Check require.
	Version int32
	Path    string
	Data    []byte

	absolute bool // Path is outside the chroot
}

// IsCreate reports whether op creates a znode.
func (op Op) IsCreate() bool { return op.Type <= CreateContainer }

// data is never nil. That would be sent as null, which Curator cannot read.
func (op Op) data() []byte {
	if op.Data == nil {
		return []byte{}
	}
	return op.Data
}

// Result is the answer to a write.
type Result struct {
	// Link is the number of the connection that it came on.
	Link int
	// Zxid is the transaction, and so the czxid of every node that it created.
	Zxid int64
	// Names has, by op, the last segment of each node created. It ends before the
	// first container: the client cannot decode that op's result.
	Names []string
	// Listings has the children of some or all of the paths that were to be listed. Callers share them.
	Listings map[string][]string
	// Crowded says that the writes of many callers went in it. Package batch sets it.
	Crowded bool
	// Failed is the index of the op that the error is about, or -1.
	Failed int
}

// receipt is what the socket saw of a write's reply.
type receipt struct {
	link     int
	zxid     int64
	accepted bool
	behind   *listings // to be sent with it
}

// requestOverhead is no less than the bytes that a request has beside its ops.
const requestOverhead = 32

// opOverhead is no less than the bytes of an op in a request or a logged transaction, without its
// path, data and ACL. It includes a sequence number.
const opOverhead = 36

// Size is no less than the bytes that ops add to a request, and to the transaction that the server logs.
func (c *Conn) Size(ops []Op) (size int) {
	aclSize := int(c.aclSize.Load())
	for _, op := range ops {
		wireOpSize := opOverhead + len(c.config.Chroot) + len(op.Path)
		if op.IsCreate() {
			wireOpSize += aclSize
		}
		size += op.countWireOps()*wireOpSize + len(op.Data)
	}
	return size
}

// Fits refuses ops that are too large for one request.
func (c *Conn) Fits(ops []Op) error {
	return c.sizes.check(requestOverhead+c.Size(ops), ops[len(ops)-1].Path)
}

// Write applies all of ops or none, and then lists these paths.
func (c *Conn) Write(ops []Op, list ...string) (Result, error) {
	result := Result{Failed: -1}
	// What the last link's end has taught about sizes is known once the next is ready.
	if _, err := c.Connected(c.ctx); err != nil {
		return result, c.Err()
	}
	if err := c.Fits(ops); err != nil {
		return result, err
	}
	var answers []zk.MultiResponse
	wireOps := expandRelinks(ops)
	seen, err := c.send(c.listingsOf(list), func() (err error) {
		answers, err = c.request(wireOps)
		return err
	})
	if errors.Is(err, ErrUnmatched) {
		return result, err
	}
	if errors.Is(err, zk.ErrAPIError) && seen.accepted {
		err = nil // only a container's success fails to decode
	}
	if err != nil {
		failed := slices.IndexFunc(answers, func(a zk.MultiResponse) bool { return a.Error != nil })
		if failed >= 0 {
			result.Failed = findOriginalIndex(ops, failed)
		}
		op := ops[max(0, result.Failed)]
		if errors.Is(err, zk.ErrNoAuth) && op.Relink && wireOps[max(0, failed)].Type == Delete {
			// The parent's ACL allows only the create.
			ops = slices.Clone(ops)
			ops[result.Failed].Relink = false
			return c.Write(ops, list...)
		}
		return result, c.explain(err, op)
	}
	result.Link, result.Zxid, result.Names = seen.link, seen.zxid, make([]string, 0, len(ops))
	for i := 0; len(answers) > 0; i++ {
		result.Names = append(result.Names, zpath.Base(answers[0].String))
		answers = answers[min(len(answers), ops[i].countWireOps()):]
	}
	if seen.behind != nil {
		result.Listings = seen.behind.await()
	}
	return result, nil
}

// explain is translate for the op at which a write failed.
func (c *Conn) explain(err error, op Op) error {
	// The leader says the same of a local session that asks for an ephemeral node as of one that has expired.
	if errors.Is(err, zk.ErrSessionExpired) && (op.Type == CreateEphemeral || op.Type == CreateSequential) {
		return cmp.Or(c.Confirm(c.ctx), errLocalSession)
	}
	if errors.Is(err, zk.ErrNoAuth) && op.Type != Set && op.Type != Check {
		return c.denied(op)
	}
	return c.translate(err, op.Path)
}

// denied explains a refused create or delete, which is up to the parent's ACL.
func (c *Conn) denied(op Op) error {
	full := c.Full(op)
	parent := zpath.Parent(full)
	if !op.IsCreate() {
		return fmt.Errorf("%w: the ACL of %q does not let this session delete %q", errs.ErrPermission, parent, full)
	}
	return fmt.Errorf("%w: the ACL of %q does not let this session create %q; a path is its first creator's, so give each identity "+
		"a top-level path of its own, or have %[2]q created with an ACL that names them all (session.WithACL)", errs.ErrPermission, parent, full)
}

// send runs a call that makes one write. Writes enter the client one at a time,
// so that the socket knows whose frame it sees; their answers overlap freely.
func (c *Conn) send(behind *listings, call func() error) (receipt, error) {
	r := &receipt{behind: behind}
	c.sending <- struct{}{}
	c.unsent.Store(r)
	err := call()
	if c.unsent.CompareAndSwap(r, nil) {
		<-c.sending // it never reached the socket
	}
	switch {
	case err != nil && !errors.Is(err, zk.ErrAPIError):
		return receipt{}, err // without a reply, the socket may still be writing to r
	case r.link == 0:
		return receipt{}, ErrUnmatched
	}
	return *r, err
}

// takeUnsent gives the socket the receipt of the write whose frame it has, and lets the next one in.
func (c *Conn) takeUnsent() *receipt {
	r := c.unsent.Swap(nil)
	if r != nil {
		<-c.sending
	}
	return r
}

func (c *Conn) request(ops []Op) ([]zk.MultiResponse, error) {
	// A lone op costs the servers less outside a Multi.
	switch op := ops[0]; {
	case len(ops) > 1:
	case op.Type == Delete:
		err := c.client.Delete(c.Full(op), AnyVersion)
		return []zk.MultiResponse{{Error: err}}, err
	case op.Type == Set:
		_, err := c.client.Set(c.Full(op), op.data(), op.Version)
		return []zk.MultiResponse{{Error: err}}, err
	case op.Type == CreateSequential:
		path, err := c.client.Create(c.Full(op), op.data(), createFlags[op.Type], c.config.ACL)
		return []zk.MultiResponse{{String: path, Error: err}}, err
	}
	requests := make([]any, len(ops))
	for i, op := range ops {
		switch path := c.Full(op); op.Type {
		case Delete:
			requests[i] = &zk.DeleteRequest{Path: path, Version: AnyVersion}
		case DeleteVersion:
			requests[i] = &zk.DeleteRequest{Path: path, Version: op.Version}
		case Set:
			requests[i] = &zk.SetDataRequest{Path: path, Data: op.data(), Version: op.Version}
		case Check:
			requests[i] = &zk.CheckVersionRequest{Path: path, Version: op.Version}
		default:
			requests[i] = &zk.CreateRequest{Path: path, Data: op.data(), Acl: c.config.ACL, Flags: createFlags[op.Type]}
		}
	}
	return c.client.Multi(requests...)
}

// Full is the path of op as the server knows it.
func (c *Conn) Full(op Op) string {
	if op.absolute {
		return op.Path
	}
	return c.full(op.Path)
}

// Parent is the op that creates a path for others to go under. No client can tell a container
// from a plain node, so ours say it in their data.
func Parent(typ OpType, path string) Op {
	if typ == CreateContainer {
		return Op{Type: typ, Path: path, Data: containerMark}
	}
	return Op{Type: typ, Path: path}
}

// Undo is the op that deletes what op creates.
func (op Op) Undo() Op { return Op{Type: Delete, Path: op.Path} }

var containerMark = []byte(order.ContainerMark)

// Ancestors returns the ops that create the missing ancestors of path, the chroot
// included, from the top down. Sent in one write with path itself, they leave no
// container that never had a child, which the server would never remove.
func (c *Conn) Ancestors(ctx context.Context, path string, typ OpType) ([]Op, error) {
	var ops []Op
	for full := zpath.Parent(c.full(path)); full != "/"; full = zpath.Parent(full) {
		_, exists, err := c.stat(ctx, full, full)
		// Since 3.9.2 an unreadable node cannot be looked at, but then it is there.
		if exists || errors.Is(err, errs.ErrPermission) {
			break
		}
		if err != nil {
			return nil, err
		}
		if len(full) > len(c.config.Chroot) {
			ops = append(ops, Parent(typ, full[len(c.config.Chroot):]))
		} else { // persistent, because other clients of the chroot rely on it
			ops = append(ops, Op{Type: CreatePersistent, Path: full, absolute: true})
		}
	}
	slices.Reverse(ops)
	return ops, nil
}
