package zkconn

import (
	"io"
	"runtime"
	"sync"
)

// outbox writes a link's frames in the order of the calls. The client writes each request by
// itself, which in a burst costs both sides a system call apiece, so a burst goes as one write.
type outbox struct {
	to io.Writer

	mu       sync.Mutex
	pending  []byte
	flushing bool
}

// sendSoon never blocks, and gives further frames a moment to go in the same write.
func (o *outbox) sendSoon(frame []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.pending = append(o.pending, frame...)
	if !o.flushing {
		o.flushing = true
		go o.flush()
	}
}

// sendNow writes on the caller's goroutine, unless a write is under way.
func (o *outbox) sendNow(frame []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.flushing {
		o.pending = append(o.pending, frame...)
		return
	}
	o.flushing = true
	o.write(frame)
	if o.flushing {
		go o.flush()
	}
}

func (o *outbox) flush() {
	for more := true; more; {
		runtime.Gosched() // lets the rest of the burst arrive
		o.mu.Lock()
		frames := o.pending
		o.pending = nil
		o.write(frames)
		more = o.flushing
		o.mu.Unlock()
	}
}

// write lets go of mu meanwhile, and leaves flushing set if more has come.
func (o *outbox) write(frames []byte) {
	o.mu.Unlock()
	_, _ = o.to.Write(frames) // the reader finds a broken link too, and first gets the server's reason
	o.mu.Lock()
	o.flushing = o.pending != nil
}
