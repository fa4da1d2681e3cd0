package main

import (
	"context"
	"time"

	"github.com/zkrecipes/zkrecipes/bench/internal/load"
)

// shapeFloor is the least ratio to the better peer that any shape may have.
const shapeFloor = 0.95

var shapes = []load.Shape{
	vary("keys-1", keys, crowd(1, 1)),
	vary("keys-2", keys, crowd(1, 2)),
	vary("keys-4", keys, crowd(1, 4)),
	vary("keys-8", keys, crowd(1, 8)),
	vary("keys-128", keys),
	vary("keys-1000", keys, crowd(4, 250)),
	vary("hot-2", hot, crowd(1, 2)),
	vary("hot-1000", hot, crowd(4, 250)),
	vary("fresh-1", fresh, crowd(1, 1)),

	vary("paths-1", spread, among(1)),
	vary("paths-10", spread, among(10)),
	vary("paths-100", spread, among(100)),
	vary("paths-100000", spread, among(100_000)),

	vary("hold-5ms", hot, crowd(4, 4), holding(5*time.Millisecond)),
	vary("hold-20ms", keys, holding(20*time.Millisecond)),

	vary("do-keys-128", keys, throughDo),
	vary("do-paths-1", spread, among(1), throughDo),

	vary("strict-hot", hot, strict),
	vary("strict-reads", reads, strict),

	vary("delay-1-new", fresh, crowd(1, 1), distant),
	vary("delay-1-existing", kept, crowd(1, 1), distant),
	vary("delay-4-new", fresh, crowd(1, 4), distant),
	vary("delay-4-existing", kept, crowd(1, 4), distant),
	vary("delay-128-new", fresh, distant),
	vary("delay-128-existing", kept, distant),
}

func runShapes(ctx context.Context, set settings) error {
	var events []event
	for _, s := range shapes {
		events = append(events, event{Shape: s, must: shapeFloor})
	}
	return inArena(ctx, func(a arena) error {
		_, err := tournament{"Shapes", a.note, mutexWarmUp, events}.play(ctx, set, a, a.everyone())
		return err
	})
}
