package zktest

import (
	"slices"

	"github.com/zkrecipes/zkrecipes/internal/wire"
	"github.com/zkrecipes/zkrecipes/zktest/internal/protocol"
)

// A tap reads one connection of a link, to learn its session and lose replies.
// The first frame each way is the handshake.
type tap struct {
	link              *Link
	server            *Server
	requests, replies protocol.Splitter
	greeted, answered bool
	cut               bool
}

func (t *tap) Request(data []byte) {
	l := t.link
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, frame := range t.requests.Feed(data) {
		xid, request := wire.ParseRequest(frame)
		if !t.greeted {
			t.greeted = true
		} else if next := t.nextLoss(nil); next != nil && next.kind.matches(request) {
			next.tap, next.xid = t, xid
		}
	}
}

func (t *tap) Reply(data []byte) (deliver int, cut bool) {
	l := t.link
	l.mu.Lock()
	defer l.mu.Unlock()
	for offset, frame := range t.replies.Feed(data) {
		if !t.answered {
			t.answered = true
			if session, _ := wire.ParseWelcome(frame); session.ID != 0 {
				l.sessions[session] = struct{}{}
				l.taps = append(l.taps, t)
			}
		} else if next := t.nextLoss(t); next != nil && next.xid == wire.ParseReply(frame).Xid {
			close(next.done)
			l.losses, t.cut = l.losses[1:], true
			return offset, true
		}
	}
	return len(data), false
}

func (t *tap) Close() {
	l := t.link
	l.mu.Lock()
	defer l.mu.Unlock()
	l.taps = slices.DeleteFunc(l.taps, func(other *tap) bool { return other == t })
	// With no reply seen, the request may not have arrived: wait for another.
	if next := t.nextLoss(t); next != nil {
		next.tap = nil
	}
}

// nextLoss returns the loss whose turn it is, if it is tied to carrier. A
// connection that is being cut has no say in later losses.
func (t *tap) nextLoss(carrier *tap) *loss {
	if losses := t.link.losses; !t.cut && len(losses) > 0 && losses[0].tap == carrier {
		return losses[0]
	}
	return nil
}
