package queue

import "time"

// A node watches itself, to notice that someone has deleted it.

// watchDelay spares short-lived nodes a request, and still notices a deletion
// well within the second that we promise.
const watchDelay = 250 * time.Millisecond

// watchLater schedules the watch on n's znode and then, if the znode is sequential, its relink.
func (n *node) watchLater() {
	p := n.place
	n.ageTimer = time.AfterFunc(watchDelay, func() {
		n.update(func() {
			n.aged = true
			n.stopSharing() // long past its window, so only taking up room
			n.do(n.life.WatchDue())
			if p.isSequential && n.ctx.Err() == nil {
				n.ageTimer = time.AfterFunc(relinkDelay-watchDelay, func() { n.relinkZnode(p) })
			}
		})
	})
}

func (n *node) watch(p *Place) {
	err := p.ZK.Conn.WatchOwn(p.Node(), func(deleted bool) {
		if deleted {
			isRelink := p.expectsDeleteEvent.Swap(false)
			if !isRelink {
				n.noticed(p, p.NewDeletedError())
				return
			}
		}
		n.update(func() {
			if n.place == p {
				n.do(n.life.RenewWatch())
			}
		})
	})
	if err == nil {
		err = p.verify()
	}
	n.noticed(p, p.MapNoNodeError(err))
}

// noticed reports on the watch of p, unless a downgrade has replaced p since.
func (n *node) noticed(p *Place, err error) {
	n.update(func() {
		switch {
		case n.place != p:
		case err != nil:
			n.do(n.life.Fail(err))
		default:
			n.do(n.life.Watched())
		}
	})
}
