// Package redisfence refuses stale fencing tokens in Redis. The check and the
// caller's commands run as one atomic script.
//
// The caller's duties:
//
//  1. Send reads through the fence too, if a write depends on them. The read
//     then shuts out earlier holders, who could otherwise write after it.
//  2. On Redis Cluster or a redis.Ring, give the fence key and the keys it guards one
//     hash tag, as in "{stock}:fence" and "{stock}:count". Other keys are refused.
//  3. Keep the fence key. It holds the highest token in decimal and has no
//     expiry, but an allkeys-* eviction policy can still remove it.
package redisfence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/zkrecipes/zkrecipes/fence"
)

// stalePrefix starts guard.lua's refusal. The highest token follows it.
const stalePrefix = "STALETOKEN "

// Fence guards one resource, which may span many keys. It is safe for
// concurrent use.
type Fence struct {
	client redis.Scripter
	key    string
}

// New returns a fence that keeps its highest token at key. It does no I/O.
func New(client redis.Scripter, key string) *Fence {
	return &Fence{client: client, key: key}
}

// Run records token and runs script, unless token is lower than the highest
// seen: then nothing changes, and the result's error is a [*fence.StaleError].
// An equal token passes, so one hold can make many calls. One below 1 gets [fence.ErrInvalidToken].
//
// If the script fails, the token stays recorded, as do the script's earlier
// writes. It never runs twice: if its reply is lost, the error matches [ErrOutcomeUnknown].
//
// As with EVAL, Lua rounds integers beyond 2^53.
func (f *Fence) Run(ctx context.Context, token int64, script *Script, keys []string, args ...any) *redis.Cmd {
	return f.run(ctx, token, script, keys, f.spread(ctx, args))
}

func (f *Fence) run(ctx context.Context, token int64, script *Script, keys []string, args []any) *redis.Cmd {
	if err := cmp.Or(f.checkKeys(keys), fence.CheckToken(token)); err != nil {
		return redis.NewCmdResult(nil, err)
	}
	cmd := f.runScriptOnce(ctx, script.guarded, slices.Concat(keys, []string{f.key}), slices.Concat(args, []any{token}))
	if highest, refused := refusal(cmd.Err()); refused {
		cmd.SetErr(&fence.StaleError{Resource: f.key, Token: token, Highest: highest})
	}
	return cmd
}

func (f *Fence) checkKeys(keys []string) error {
	if f.key == "" {
		return errors.New("redisfence: the fence key is empty")
	}
	if slices.Contains(keys, f.key) {
		return fmt.Errorf("redisfence: %q is the fence key, and cannot also hold data", f.key)
	}
	// A Ring sends a script to the shard of its first key, and no server there can object to the rest.
	if _, ring := f.client.(interface{ SetAddrs(map[string]string) }); ring {
		for _, key := range keys {
			if hashTag(key) != hashTag(f.key) {
				return fmt.Errorf("redisfence: %q and the fence key %q may be on different shards; give them one hash tag, "+
					"as in {stock}:count and {stock}:fence", key, f.key)
			}
		}
	}
	return nil
}

// hashTag is the part of a key that decides its shard.
func hashTag(key string) string {
	_, rest, _ := strings.Cut(key, "{")
	if tag, _, closed := strings.Cut(rest, "}"); closed && tag != "" {
		return tag
	}
	return key
}

func refusal(err error) (highest int64, refused bool) {
	reply, ok := errors.AsType[redis.Error](err)
	if !ok {
		return 0, false
	}
	digits, ok := strings.CutPrefix(reply.Error(), stalePrefix)
	highest, err = strconv.ParseInt(digits, 10, 64)
	return highest, ok && err == nil
}
