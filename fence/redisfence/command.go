package redisfence

import (
	"context"
	_ "embed" // for command.lua
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// maxInScript stays below the 8,000 arguments that Redis's Lua can pass to a command.
const maxInScript = 7_000

//go:embed command.lua
var commandSource string

var (
	oneCommand = NewScript(commandSource)
	noCommand  = NewScript(`return 0`)

	counterCommands = []string{"INCR", "DECR", "INCRBY", "DECRBY", "HINCRBY"}
)

// Do runs one command on one key, as [Fence.Run] runs a script. The arguments are as go-redis's
// own commands take them: any number of values, or one slice, map or tagged struct.
// Integer results are exact at any size.
func (f *Fence) Do(ctx context.Context, token int64, command, key string, args ...any) *redis.Cmd {
	args = f.spread(ctx, args)
	name := strings.ToUpper(command)
	// BITFIELD returns 64-bit integers that a script cannot read again as strings.
	if len(args) > maxInScript || strings.HasPrefix(name, "BITFIELD") {
		return f.doInTransaction(ctx, token, command, key, args)
	}
	cmd := f.run(ctx, token, oneCommand, []string{key}, slices.Concat([]any{name}, args))
	if counter, err := cmd.Int64(); err == nil && slices.Contains(counterCommands, name) {
		cmd.SetVal(counter) // command.lua may have returned a string
	}
	return cmd
}

// spread has go-redis expand a lone slice, map or struct, which it does only for a command's
// sole argument. The pipeline is never sent.
func (f *Fence) spread(ctx context.Context, args []any) []any {
	client, pipelines := f.client.(interface{ Pipeline() redis.Pipeliner })
	if _, isPipeline := f.client.(redis.Pipeliner); len(args) != 1 || !pipelines || isPipeline {
		return args
	}
	const evalScriptAndKeyCount = 3
	return client.Pipeline().Eval(ctx, "", nil, args...).Args()[evalScriptAndKeyCount:]
}

// doInTransaction records the token, and then runs the command provided that it is still the highest.
func (f *Fence) doInTransaction(ctx context.Context, token int64, command, key string, args []any) *redis.Cmd {
	client, isPooled := f.client.(watcher)
	if !isPooled {
		return redis.NewCmdResult(nil, fmt.Errorf("redisfence: %s with %d arguments requires a client with Watch", command, len(args)))
	}
	for {
		if checked := f.run(ctx, token, noCommand, []string{key}, nil); checked.Err() != nil {
			return checked
		}
		cmd := runInTx(ctx, client, []string{f.key}, func(tx *redis.Tx) *redis.Cmd {
			highest, err := tx.Get(ctx, f.key).Result()
			if err != nil && !errors.Is(err, redis.Nil) {
				return redis.NewCmdResult(nil, err)
			} else if highest != strconv.FormatInt(token, 10) {
				return redis.NewCmdResult(nil, redis.TxFailedErr)
			}
			pipe := tx.TxPipeline()
			cmd := pipe.Do(ctx, slices.Concat([]any{command, key}, args)...)
			_, err = pipe.Exec(ctx)
			return markLostReply(redis.NewCmdResult(cmd.Val(), err))
		})
		if !errors.Is(cmd.Err(), redis.TxFailedErr) {
			return cmd
		}
	}
}
