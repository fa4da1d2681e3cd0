package wire

import "errors"

// ErrMalformed means that a frame is not what the protocol allows.
var ErrMalformed = errors.New("the answer is not ZooKeeper's")

// Code is the outcome of a request.
type Code int32

// The codes that we act on.
const (
	OK                      Code = 0
	RolledBack              Code = -2
	ConnectionLoss          Code = -4
	Unimplemented           Code = -6
	OperationTimeout        Code = -7
	BadArguments            Code = -8
	NoNode                  Code = -101
	NoAuth                  Code = -102
	BadVersion              Code = -103
	NoChildrenForEphemerals Code = -108
	NodeExists              Code = -110
	NotEmpty                Code = -111
	SessionExpired          Code = -112
	InvalidACL              Code = -114
	AuthFailed              Code = -115
	SessionMoved            Code = -118
	EphemeralOnLocalSession Code = -120
	NoWatcher               Code = -121
	AuthRequired            Code = -124
	QuotaExceeded           Code = -125
	Throttled               Code = -127
)

// The xids of frames that answer no numbered request.
const (
	EventXid = -1
	PingXid  = -2
)

// HeaderSize is the size of a reply before its body.
const HeaderSize = 16

// Reply is any frame from the server but the first.
type Reply struct {
	Xid int32
	// Zxid is the last transaction that the server had applied: for a write, its own.
	Zxid int64
	Code Code
	Body []byte
}

// ParseReply reads a reply's frame, given without its length.
func ParseReply(frame []byte) Reply {
	r := Reader{rest: frame}
	xid, zxid, code := r.Int(), r.Long(), Code(r.Int())
	return Reply{xid, zxid, code, r.rest}
}

// Frame returns the reply as it goes on the wire.
func (r Reply) Frame() []byte {
	return append(Record{}.Int(r.Xid).Long(r.Zxid).Int(int32(r.Code)), r.Body...).Framed()
}

// ProbeCode reads the outcome of a Probe. A Multi that fails says so in its body.
func (r Reply) ProbeCode() (Code, error) {
	if r.Code != OK {
		return r.Code, nil
	}
	body := Reader{rest: r.Body}
	op := body.Part()
	if op == OpCheck && !body.short {
		return OK, nil
	}
	code := Code(body.Int())
	if op != opError || code == OK {
		return 0, ErrMalformed
	}
	return code, nil
}

// EventType is what has happened to a watched node.
type EventType int32

// The types of event.
const (
	NodeCreated     EventType = 1
	NodeDeleted     EventType = 2
	DataChanged     EventType = 3
	ChildrenChanged EventType = 4
)

// Event is the frame that tells a client of an event.
func Event(event EventType, path string) Reply {
	const connected = 3
	return Reply{Xid: EventXid, Zxid: -1, Body: Record{}.Int(int32(event)).Int(connected).Text(path)}
}

// Event reads the body of a reply with EventXid.
func (r Reply) Event() (_ EventType, path string, _ error) {
	body := Reader{rest: r.Body}
	kind := EventType(body.Int())
	body.Int() // the connection's state
	path = body.Text()
	if body.short {
		return 0, "", ErrMalformed
	}
	return kind, path, nil
}
