package zkconn

import (
	"fmt"
	"sync"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/errs"
)

const (
	// MinServerBuffer is the least jute.maxbuffer that we work with.
	MinServerBuffer = 4096
	// maxRequest bounds the client's send buffer, however large the server's buffer is.
	maxRequest = 256 << 20
	// clientBufferMargin lets the send buffer take a read of the longest path, whatever ServerBuffer is.
	clientBufferMargin = 16 << 10
	// maxPack bounds a request that we put together from many, and so what upkeep waits behind.
	maxPack = 128 << 10
	// strikesToRefuse is how many hang-ups it takes to blame a request's size.
	strikesToRefuse = 3
)

// sizes knows how large a request the servers take. A server hangs up without a word on one
// that is over its jute.maxbuffer, which may be lower than we were told.
type sizes struct {
	declared int
	memory   time.Duration // how long a size stays refused: the hang-ups may have had another cause

	mu      sync.Mutex
	fits    int // the largest request that was answered
	suspect int // the smallest, above that, which was the largest in flight at a hang-up
	strikes int
	struck  time.Time
}

func (s *sizes) init(config Config) {
	// The transaction is a little larger than the request, and must fit the buffer too.
	s.declared = min(maxRequest, config.ServerBuffer-config.ServerBuffer/25)
	s.memory, s.fits = config.Timeout, MinServerBuffer
}

func (s *sizes) answered(size int) {
	if size <= MinServerBuffer {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fits = max(s.fits, size)
	if size >= s.suspect {
		s.suspect, s.strikes = 0, 0
	}
}

func (s *sizes) dropped(size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if size <= s.fits {
		return
	}
	// A request that was packed smaller since the last hang-up starts a count of its own.
	if s.suspect == 0 || size < s.suspect*3/4 {
		s.suspect, s.strikes = size, 0
	}
	s.suspect, s.strikes, s.struck = min(s.suspect, size), s.strikes+1, time.Now()
}

// check refuses a request that the server would hang up on.
func (s *sizes) check(size int, subject string) error {
	if size > s.declared {
		return fmt.Errorf("%w: the request for %.120q has %d bytes, and jute.maxbuffer leaves room for %d",
			errs.ErrLimit, subject, size, s.declared)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.strikes >= strikesToRefuse && size >= s.suspect && time.Since(s.struck) < s.memory {
		return fmt.Errorf("%w: the request for %.120q has %d bytes, and the server hangs up on that many, as it does above "+
			"its jute.maxbuffer; raise that, or send less and declare it with session.WithServerBuffer", errs.ErrLimit, subject, size)
	}
	return nil
}

// Room is how many bytes to pack into a request that could also go as several.
func (c *Conn) Room() int {
	s := &c.sizes
	s.mu.Lock()
	defer s.mu.Unlock()
	room := min(maxPack, s.declared)
	if s.suspect > 0 {
		room = min(room, max(s.fits, s.suspect/2))
	}
	return room - requestOverhead
}
