package redisfence

import (
	_ "embed" // for guard.lua

	"github.com/redis/go-redis/v9"
)

//go:embed guard.lua
var guard string

// Script is Lua that runs only if a token passes. It is safe for concurrent
// use, with any number of fences.
type Script struct {
	guarded *redis.Script
}

// NewScript wraps src, which is written as for EVAL, without a shebang line.
// Its KEYS and ARGV are exactly those given to [Fence.Run].
func NewScript(src string) *Script {
	// src starts on line 1, so that Redis's errors give its own line numbers.
	return &Script{guarded: redis.NewScript("local function body(KEYS, ARGV) " + src + "\nend\n" + guard)}
}
