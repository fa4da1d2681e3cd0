package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/zkrecipes/zkrecipes/bench/internal/child"
	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/bench/internal/systems"
)

// HolderArg is the argument with which this program must call ServeHolder.
const HolderArg = "-holder"

// Holder is another process that holds a lock, so that it can be killed or paused for real.
type Holder struct{ *child.Process }

type order struct {
	Lock  string
	Round load.Round
}

// StartHolder runs this program again, as a holder.
func StartHolder() (Holder, error) {
	self, err := os.Executable()
	if err != nil {
		return Holder{}, err
	}
	p, err := child.Start(self, HolderArg)
	return Holder{p}, err
}

// Take returns once the holder has the named lock on the round's root.
func (h Holder) Take(ctx context.Context, lock string, r load.Round) error {
	return h.Ask(ctx, order{lock, r}, new(string))
}

// release has the holder check its hold and then unlock. It returns the holder's account of both.
func (h Holder) release(ctx context.Context) (account string, err error) {
	err = h.Ask(ctx, order{}, &account)
	return account, err
}

// ServeHolder is the holder's side of the pipe.
func ServeHolder(ctx context.Context, all []systems.System) error {
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	var o order
	if err := in.Decode(&o); err != nil {
		return err
	}
	for _, system := range all {
		for _, lock := range system.Locks {
			if lock.Name == o.Lock {
				return hold(ctx, lock, o.Round, in, out)
			}
		}
	}
	return fmt.Errorf("unknown lock %q", o.Lock)
}

func hold(ctx context.Context, lock systems.Lock, r load.Round, in *json.Decoder, out *json.Encoder) error {
	client, err := lock.Dial(ctx, r, 0)
	if err != nil {
		return err
	}
	var belief string
	var piped error
	runs := 0
	unlocked := client.Open(r.Root)(ctx, false, func(h load.Hold) {
		if runs++; runs == 1 {
			piped = errors.Join(out.Encode("held"), in.Decode(new(order)))
			belief = believes(h)
		}
	})
	if runs == 0 {
		return unlocked
	}
	release := "its release succeeded"
	if unlocked != nil {
		line, _, _ := strings.Cut(unlocked.Error(), "\n")
		release = "its release failed: `" + line + "`"
	} else if runs > 1 {
		release = "its commit was refused, and it worked again"
	}
	return errors.Join(piped, out.Encode(belief+"; "+release))
}

func believes(h load.Hold) string {
	switch {
	case h == nil:
		return "had no way to check"
	case h.Err() == nil:
		return "believed that it held"
	default:
		return "knew that it had lost"
	}
}
