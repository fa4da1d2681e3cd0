package redisfence

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/redis/go-redis/v9"
)

// ErrOutcomeUnknown means that a call was sent and its reply was lost, so it was applied either once or not at all.
var ErrOutcomeUnknown = errors.New("redisfence: the call may or may not have been applied")

// watcher is a go-redis client with a connection pool.
type watcher interface {
	Watch(ctx context.Context, fn func(*redis.Tx) error, keys ...string) error
}

// runScriptOnce runs script at most once. A pooled client resends a command after a network error, and
// the fence would accept the same token again. A redis.Tx has one connection, so it cannot resend.
func (f *Fence) runScriptOnce(ctx context.Context, script *redis.Script, keys []string, args []any) *redis.Cmd {
	client, isPooled := f.client.(watcher)
	if !isPooled {
		return markLostReply(script.Run(ctx, f.client, keys, args...))
	}
	var routingKeys []string
	if _, hasOneServer := client.(*redis.Client); !hasOneServer {
		routingKeys = []string{f.key}
	}
	return runInTx(ctx, client, routingKeys, func(tx *redis.Tx) *redis.Cmd { return markLostReply(script.Run(ctx, tx, keys, args...)) })
}

// runInTx returns the result of send, which it calls with a connection that watches watchedKeys. A cluster
// client may call send again, on another server, but never after ErrOutcomeUnknown.
func runInTx(ctx context.Context, client watcher, watchedKeys []string, send func(*redis.Tx) *redis.Cmd) (cmd *redis.Cmd) {
	err := client.Watch(ctx, func(tx *redis.Tx) error {
		cmd = send(tx)
		if errors.Is(cmd.Err(), ErrOutcomeUnknown) {
			return nil
		}
		return cmd.Err()
	}, watchedKeys...)
	if err != nil {
		return redis.NewCmdResult(nil, err)
	}
	return cmd
}

// markLostReply adds ErrOutcomeUnknown to the error of cmd, unless that is a reply or a failed dial.
func markLostReply(cmd *redis.Cmd) *redis.Cmd {
	err := cmd.Err()
	_, isReply := errors.AsType[redis.Error](err)
	networkErr, isNetworkErr := errors.AsType[*net.OpError](err)
	if err != nil && !isReply && (!isNetworkErr || networkErr.Op != "dial") {
		cmd.SetErr(fmt.Errorf("%w: %w", ErrOutcomeUnknown, err))
	}
	return cmd
}
