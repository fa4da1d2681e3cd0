package znode

import (
	"cmp"
	"context"

	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/internal/store"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

// Register creates the node as an ephemeral one with this data. The hold ends as a
// lock's does, before the ensemble can remove the node, and Unlock deletes it.
//
// While another session has the name, Register waits, as mutex.Mutex.Lock does. It takes
// [recipes.WithMaxWait] and [recipes.WithPersistentParents].
func (n *Node) Register(ctx context.Context, data []byte, options ...recipes.Option) (*recipes.Hold, error) {
	request := queue.NewRequest("register", n.path, queue.Exclusive, options)
	request.Data, request.Err = string(data), cmp.Or(n.err, request.Err, store.CheckData(data))
	h, err := n.engine.Register(ctx, request)
	return (*recipes.Hold)(h), err
}

// Owner is who has made a node, as its data says. Its text comes from that client.
type Owner struct {
	// ID is from session.WithID. For data that is not a [Record], it is the whole data.
	ID   string
	Host string
	PID  int
	// Data is from recipes.WithData.
	Data []byte
}

// Record returns the data that a recipe's nodes have: who the session is, and what
// [recipes.WithData] adds. zkctl shows the owner of a node that is registered with it.
func Record(s *session.Session, options ...recipes.Option) ([]byte, error) {
	owner := (*queue.Engine)(s).Owner()
	owner.Data = queue.Apply(options).Data
	if err := order.CheckData(owner.Data); err != nil {
		return nil, err
	}
	return owner.Encode(), nil
}

// Owner reads data that [Record] made, or that of a lock's node.
func (v Value) Owner() Owner {
	owner := order.Decode(v.Data)
	return Owner{owner.ID, owner.Host, owner.PID, owner.Data}
}
