package zkconn

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"github.com/go-zookeeper/zk"

	"github.com/zkrecipes/zkrecipes/internal/wire"
)

const (
	// A reply has all its nodes' data, so these bound the memory that large nodes take.
	readsPerRequest = 32
	bulkRequests    = 4
)

// Bulk reads many nodes. A server spends far more on a request than on a node, so
// reads made side by side go together, in ZooKeeper's multiRead. They set no watch.
type Bulk struct {
	conn  *Conn
	ctx   context.Context
	slots chan struct{}

	mu      sync.Mutex
	waiting []*nodeRead
	senders int
}

type nodeRead struct {
	wire.Read
	subject string
	err     error
	done    chan struct{}
}

// Bulk returns a bulk reader that sends nothing once ctx has ended.
func (c *Conn) Bulk(ctx context.Context) *Bulk {
	return &Bulk{conn: c, ctx: ctx, slots: make(chan struct{}, bulkRequests)}
}

// Get is Conn.Get.
func (b *Bulk) Get(path string) ([]byte, Stat, error) {
	r := b.read(wire.OpGetData, path)
	if r.err != nil {
		return nil, Stat{}, r.err
	}
	return r.Data, statOf((*zk.Stat)(&r.Stat)), nil
}

// Children is Conn.Children.
func (b *Bulk) Children(path string) ([]string, error) {
	r := b.read(wire.OpGetChildren, path)
	return r.Children, r.err
}

func (b *Bulk) read(op wire.Op, path string) *nodeRead {
	r := b.start(op, path)
	<-r.done
	return r
}

func (b *Bulk) start(op wire.Op, path string) *nodeRead {
	r := &nodeRead{Read: wire.Read{Op: op, Path: b.conn.full(path)}, subject: path, done: make(chan struct{})}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting = append(b.waiting, r)
	if b.senders < bulkRequests {
		b.senders++
		go b.drain()
	}
	return r
}

func (b *Bulk) drain() {
	for {
		runtime.Gosched() // lets the other readers ask
		batch := b.take()
		if len(batch) == 0 {
			return
		}
		reads := make([]*wire.Read, len(batch))
		for i, r := range batch {
			reads[i] = &r.Read
		}
		err := ErrInterrupted
		for errors.Is(err, ErrInterrupted) {
			err = b.send(reads)
		}
		for _, r := range batch {
			r.err = err
			if err == nil {
				r.err = b.conn.translate(errorOf(r.Code), r.subject)
			}
			close(r.done)
		}
	}
}

// take returns the reads of the next request. With none, its caller is no longer a sender.
func (b *Bulk) take() (batch []*nodeRead) {
	const perRead = 16
	room := b.conn.Room()
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, r := range b.waiting[:min(len(b.waiting), readsPerRequest)] {
		room -= perRead + len(r.Path)
		if room < perRead && batch != nil {
			break
		}
		batch = append(batch, r)
	}
	b.waiting = b.waiting[len(batch):]
	if batch == nil {
		b.senders--
	}
	return batch
}

func (b *Bulk) send(reads []*wire.Read) error {
	const subject = "reading many nodes at once"
	c, request := b.conn, wire.MultiRead(reads)
	if err := c.sizes.check(requestOverhead+len(request.Body), subject); err != nil {
		return err
	}
	link, release, err := c.makeRoom(b.ctx, request.Op, b.slots)
	if err != nil {
		return err
	}
	reply, err := link.await(context.Background(), link.socket.post(request))
	release(len(reply.Body))
	if err != nil {
		return err
	} else if reply.Code != wire.OK {
		return c.translate(errorOf(reply.Code), subject)
	}
	return reply.Answer(reads)
}
