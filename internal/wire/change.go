package wire

// The flags of a create.
const (
	FlagEphemeral  = 1
	FlagSequential = 2
	FlagContainer  = 4
)

// ACL is one entry of an access control list.
type ACL struct {
	Perms      int32
	Scheme, ID string
}

// ACLs appends an access control list.
func (r Record) ACLs(list []ACL) Record {
	r = r.Int(int32(len(list)))
	for _, acl := range list {
		r = r.Int(acl.Perms).Text(acl.Scheme).Text(acl.ID)
	}
	return r
}

// ACLs reads an access control list.
func (r *Reader) ACLs() (list []ACL) {
	for left := r.Int(); left > 0 && !r.short; left-- {
		list = append(list, ACL{r.Int(), r.Text(), r.Text()})
	}
	return list
}

// Change is a request that writes, or one op of a Multi.
type Change struct {
	Op   Op
	Path string
	Data []byte
	ACL  []ACL
	// Flags are a create's, and Version is what the other ops demand.
	Flags, Version int32
}

// Changes returns what a request writes: nothing if it is a read.
func (r Request) Changes() (changes []Change) {
	body := NewReader(r.Body)
	for r.Op == OpMulti || changes == nil {
		c := Change{Op: r.Op}
		if r.Op == OpMulti {
			c.Op = body.Part()
		}
		switch c.Op {
		case OpDelete, OpCheck:
			c.Path, c.Version = body.Text(), body.Int()
		case OpSetData:
			c.Path, c.Data, c.Version = body.Text(), body.Bytes(), body.Int()
		case OpSetACL:
			c.Path, c.ACL, c.Version = body.Text(), body.ACLs(), body.Int()
		case OpCreate, OpCreate2, OpCreateContainer, OpCreateTTL:
			c.Path, c.Data, c.ACL, c.Flags = body.Text(), body.Bytes(), body.ACLs(), body.Int()
		default:
			return changes
		}
		if c.Op == OpCreateTTL {
			body.Long()
		}
		changes = append(changes, c)
	}
	return changes
}
