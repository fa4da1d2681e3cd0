package queue

import (
	"context"
	"errors"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
)

// MaxAhead is the longest queue that a call joins. Java clients, zkCli among
// them, cannot list a path with much over 16,000 contenders.
const MaxAhead = 15_000

// Rule says when a place holds.
type Rule interface {
	// Admit returns nil if p holds, or else a channel that is closed when it is
	// worth asking again. With try it returns errs.ErrBusy in place of a channel.
	// Its watches last until ctx ends.
	Admit(ctx context.Context, p *Place, try bool) (<-chan struct{}, error)
	// HoldsUp reports whether, among these children, someone waits for p.
	HoldsUp(ctx context.Context, p *Place, children []string) (bool, error)
}

// Tidier is a Rule that has something to clear away when a place has gone.
type Tidier interface{ Tidy(p *Place) }

// InOrder is the rule of locks: a place holds when nothing that conflicts with it is ahead.
// Its Admit is in recipe.go.
type InOrder struct{}

// HoldsUp implements Rule.
func (InOrder) HoldsUp(ctx context.Context, p *Place, children []string) (bool, error) {
	queue, err := Contenders(ctx, p.ZK.Conn, p.Path, children)
	own := queue.Index(p.Name)
	return own != order.None && queue.HoldsUp(own), err
}

// Contenders puts the children of path in order.
func Contenders(ctx context.Context, conn *zkconn.Conn, path string, children []string) (order.Queue, error) {
	return order.Of(children, lookUp(ctx, conn, path))
}

func lookUp(ctx context.Context, conn *zkconn.Conn, path string) order.Ephemeral {
	return func(c order.Contender) (bool, error) {
		stat, _, err := conn.Stat(ctx, path+"/"+c.Name)
		if errors.Is(err, errs.ErrPermission) {
			return true, nil // what cannot be ruled out must be waited for
		}
		return stat.Session != 0, err
	}
}
