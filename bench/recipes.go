package main

import (
	"context"
	"time"

	"github.com/zkrecipes/zkrecipes/bench/internal/contest"
	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/bench/internal/zoo"
)

// Every recipe must keep up with Curator's, through each entry point, near and far.
const recipeFloor = 0.95

func runRecipes(ctx context.Context, set settings) error {
	t := tournament{title: "Recipes"}
	add := func(s load.Shape, entries ...change) {
		t.warmUp = append(t.warmUp, s)
		variants := []load.Shape{s}
		for _, entry := range entries {
			variants = append(variants, vary(s.Name, s, entry))
		}
		for _, near := range variants {
			if near.Do {
				near.Name += "-do"
			} else if near.Try {
				near.Name += "-try"
			}
			t.events = append(t.events, event{Shape: near, must: recipeFloor}, event{Shape: vary(near.Name+"-far", near, distant), must: recipeFloor})
		}
	}
	brief := holding(2 * time.Millisecond)
	for _, s := range []load.Shape{
		vary("mutex-small", spread, crowd(3, 1), among(3), brief),
		vary("mutex-large", spread, crowd(6, 12), among(40), brief),
		vary("rwlock-small", reads, crowd(3, 1), brief),
		vary("rwlock-large", reads, crowd(6, 12), among(5), brief),
		vary("semaphore-small", hot, crowd(3, 1), sized(load.Semaphore, 2), brief),
		vary("semaphore-large", hot, crowd(6, 12), sized(load.Semaphore, 5), brief),
		vary("multilock-small", hot, crowd(2, 1), sized(load.MultiLock, 3), brief),
		vary("multilock-large", spread, among(100), crowd(6, 12), sized(load.MultiLock, 5), brief),
	} {
		add(s, throughDo, throughTry)
	}
	add(resign, throughDo)
	add(load.Shape{Name: "observe", Recipe: load.Observer, Sessions: 3, Workers: 1})
	add(load.Shape{Name: "barrier-small", Recipe: load.Barrier, Sessions: 3, Workers: 1})
	add(load.Shape{Name: "barrier-large", Recipe: load.Barrier, Sessions: 4, Workers: 64})
	add(load.Shape{Name: "double-barrier-small", Recipe: load.DoubleBarrier, Sessions: 3, Workers: 1})
	add(load.Shape{Name: "double-barrier-large", Recipe: load.DoubleBarrier, Sessions: 4, Workers: 16})
	return inArena(ctx, func(a arena) error {
		t.note = a.note + " A barrier's cycle runs from its removal to the last waiter's release, and a double barrier's is everybody" +
			" entering and leaving. An election's runs from a resignation to the next term, or until an observer knows of it."
		_, err := t.play(ctx, set, a, []contest.Contestant{zoo.Ours(a.Ensemble), a.curator()})
		return err
	})
}
