package wire

// Op is the type of a request.
type Op int32

// The ops that we send or recognize.
const (
	OpCreate          Op = 1
	OpDelete          Op = 2
	OpExists          Op = 3
	OpGetData         Op = 4
	OpSetData         Op = 5
	OpGetACL          Op = 6
	OpSetACL          Op = 7
	OpGetChildren     Op = 8
	OpSync            Op = 9
	OpPing            Op = 11
	OpGetChildren2    Op = 12
	OpCheck           Op = 13
	OpMulti           Op = 14
	OpCreate2         Op = 15
	OpRemoveWatches   Op = 18
	OpCreateContainer Op = 19
	OpCreateTTL       Op = 21
	OpMultiRead       Op = 22
	OpAuth            Op = 100
	OpSetWatches      Op = 101
	OpSASL            Op = 102
	OpCloseSession    Op = -11
	opError           Op = -1
)

// Request is a request without its xid, the number that pairs it with its reply.
type Request struct {
	Op   Op
	Body Record
}

// Frame returns the request as it goes on the wire.
func (r Request) Frame(xid int32) []byte {
	frame := make(Record, 0, LengthSize+8+len(r.Body))
	return append(frame.Int(int32(8+len(r.Body))).Int(xid).Int(int32(r.Op)), r.Body...)
}

// ParseRequest reads a request's frame, given without its length.
func ParseRequest(frame []byte) (xid int32, _ Request) {
	r := Reader{rest: frame}
	xid, op := r.Int(), Op(r.Int())
	return xid, Request{op, r.rest}
}

// DigestAuth presents "user:password".
func DigestAuth(digest string) Request { return Auth("digest", digest) }

// Auth presents the credentials of a scheme.
func Auth(scheme, credentials string) Request {
	return Request{OpAuth, Record{}.Int(0).Text(scheme).Text(credentials)}
}

// SASL carries one token of a SASL exchange. The reply's body is the server's, as a buffer.
func SASL(token []byte) Request { return Request{OpSASL, Record{}.Bytes(token)} }

// Sync makes the server catch up with the leader.
func Sync() Request { return Request{OpSync, Record{}.Text("/")} }

// Probe is a Multi with one check that any version passes: a quorum write that changes nothing.
func Probe() Request {
	return Request{OpMulti, Record{}.Part(OpCheck).Text("/").Int(-1).EndParts()}
}

// Watch is a read that leaves a watch: OpExists, OpGetData or OpGetChildren.
func Watch(op Op, path string) Request { return Request{op, Record{}.Text(path).Bool(true)} }

// RemoveWatch removes the watch on a node's children, or else on the node itself.
func RemoveWatch(path string, children bool) Request {
	const onChildren, onData = 1, 2
	if children {
		return Request{OpRemoveWatches, Record{}.Text(path).Int(onChildren)}
	}
	return Request{OpRemoveWatches, Record{}.Text(path).Int(onData)}
}

// Watches are the watched paths of a session.
type Watches struct{ Data, Missing, Children []string }

// SetWatches sets watches on a new connection. Those whose node has changed after
// transaction seen fire at once, before the reply.
func SetWatches(seen int64, w Watches) Request {
	return Request{OpSetWatches, Record{}.Long(seen).Texts(w.Data).Texts(w.Missing).Texts(w.Children)}
}

// Part starts one op of a Multi or a multiRead, or its result: its type, "done" and an error.
func (r Record) Part(op Op) Record { return r.Int(int32(op)).Bool(false).Int(-1) }

// FailedPart is the whole result of an op that failed.
func (r Record) FailedPart(code Code) Record {
	return r.Int(int32(opError)).Bool(false).Int(int32(code)).Int(int32(code))
}

// EndParts follows the last op.
func (r Record) EndParts() Record { return r.Int(int32(opError)).Bool(true).Int(-1) }

// Part reads the header of one op of a Multi or a multiRead, or of its result.
func (r *Reader) Part() Op {
	op := Op(r.Int())
	r.Take(5)
	return op
}
