package zktest

import (
	"github.com/zkrecipes/zkrecipes/internal/wire"
	"github.com/zkrecipes/zkrecipes/zktest/internal/protocol"
)

// A Request is a kind of request whose reply a link can lose. A Multi is of the
// kind of each of its parts, so one that only checks versions is of none.
type Request uint8

// The kinds of request.
const (
	Create  Request = iota + 1 // creates a node of any type
	Delete                     // deletes a node
	SetData                    // sets a node's data
	List                       // lists a node's children
)

// A loss is a reply that is still to be lost.
type loss struct {
	kind Request
	done chan struct{}
	tap  *tap // the connection that carried the request, once one has
	xid  int32
}

// LoseReply lets the next request of the given kind reach the server, and cuts
// the connection in place of its reply, whether that is success or an error.
// The channel is closed when that has happened. Several losses take their turns
// in the order of the calls.
func (l *Link) LoseReply(kind Request) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	next := &loss{kind: kind, done: make(chan struct{})}
	l.losses = append(l.losses, next)
	return next.done
}

// matches reports whether a request is of this kind.
func (r Request) matches(request wire.Request) bool {
	kinds := map[Request]protocol.Effect{Create: protocol.Create, Delete: protocol.Delete, SetData: protocol.SetData, List: protocol.List}
	return protocol.Classify(request)&kinds[r] != 0
}
