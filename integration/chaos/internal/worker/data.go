package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/znode"
)

// These stay for good, and so are outside Root.
const (
	countersPath = Root + "-counters"
	guardedPath  = Root + "-guarded"
)

// counter is what an actor knows of its own entry in the node that all update.
type counter struct {
	id          int64
	least, most int
}

// count adds one to its own entry, which shows any earlier update that was lost or applied twice.
func (a *actor) count() bool {
	own := &a.counter
	if own.id == 0 {
		own.id = a.ids.Add(1)
	}
	var read int
	err := znode.New(a.session, countersPath).Update(context.Background(), func(old []byte) ([]byte, error) {
		counts := map[int64]int{}
		if err := json.Unmarshal(old, &counts); err != nil && len(old) > 0 {
			return nil, err
		}
		read = counts[own.id]
		if read < own.least || read > own.most {
			return nil, fmt.Errorf("its count is %d, and should be %d to %d", read, own.least, own.most)
		}
		counts[own.id]++
		return json.Marshal(counts)
	})
	if err == nil {
		own.least, own.most = read+1, read+1
	} else if errors.Is(err, znode.ErrOutcomeUnknown) {
		own.most++
	}
	return a.ok(err, znode.ErrOutcomeUnknown, recipes.ErrUnavailable)
}

// guard writes under a lock, and may unlock first. ErrChanged would mean that an earlier holder wrote late.
func (a *actor) guard() bool {
	const path = Root + "/guard"
	h := a.take(context.Background(), mutex.New(a.session, path).Lock, exclusive(path))
	if h == nil {
		return false
	}
	written := make(chan error)
	go func() {
		read, err := znode.New(a.session, guardedPath).Get(context.Background())
		if err == nil {
			err = znode.Commit(context.Background(), a.session,
				znode.Held(h.Hold), znode.Check(guardedPath, read.Version), znode.Set(guardedPath, fmt.Append(nil, h.Token())))
		}
		written <- err
	}()
	a.use(h)
	return a.ok(<-written, recipes.ErrNotHeld, recipes.ErrLost, recipes.ErrUnavailable, znode.ErrOutcomeUnknown)
}

func (a *actor) register() bool {
	const path = Root + "/names/one"
	h, err := znode.New(a.session, path).Register(context.Background(), nil)
	if !a.ok(err) {
		return false
	}
	record := exclusive(path) // with no Node, since holds of one name share none
	record.Token = h.Token()
	return a.use(&held{h, a.track(h, record)})
}
