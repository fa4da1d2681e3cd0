package wire

// Stat is what the server records about a node, in the wire's order.
type Stat struct {
	Czxid, Mzxid, Ctime, Mtime  int64
	Version, Cversion, Aversion int32
	EphemeralOwner              int64
	DataLength, NumChildren     int32
	Pzxid                       int64
}

// Stat appends a node's record.
func (r Record) Stat(s Stat) Record {
	return r.Long(s.Czxid).Long(s.Mzxid).Long(s.Ctime).Long(s.Mtime).Int(s.Version).Int(s.Cversion).Int(s.Aversion).
		Long(s.EphemeralOwner).Int(s.DataLength).Int(s.NumChildren).Long(s.Pzxid)
}

// Stat reads a node's record.
func (r *Reader) Stat() Stat {
	return Stat{r.Long(), r.Long(), r.Long(), r.Long(), r.Int(), r.Int(), r.Int(), r.Long(), r.Int(), r.Int(), r.Long()}
}

// Read is one op of a multiRead, OpGetData or OpGetChildren, and its answer.
type Read struct {
	Op   Op
	Path string

	Code     Code
	Data     []byte
	Stat     Stat
	Children []string
}

// MultiRead makes several reads, and sets no watch. It came with ZooKeeper 3.6.
func MultiRead(reads []*Read) Request {
	var body Record
	for _, read := range reads {
		body = body.Part(read.Op).Text(read.Path).Bool(false)
	}
	return Request{OpMultiRead, body.EndParts()}
}

// Lists reports whether a multiRead asks for any node's children.
func (r Request) Lists() bool {
	body := NewReader(r.Body)
	op := body.Part()
	for ; op == OpGetData; op = body.Part() {
		body.Text()
		body.Take(1)
	}
	return op == OpGetChildren
}

// Answer fills in the reads of a MultiRead from its reply.
func (r Reply) Answer(reads []*Read) error {
	body := Reader{rest: r.Body}
	for _, read := range reads {
		op := body.Part()
		switch op {
		case opError:
			read.Code = Code(body.Int())
		case OpGetData:
			read.Data = body.Bytes()
			read.Stat = body.Stat()
		case OpGetChildren:
			read.Children = body.Texts()
		}
		if body.short || op != read.Op && (op != opError || read.Code == OK) {
			return ErrMalformed
		}
	}
	return nil
}
