package main

import (
	"time"

	"github.com/zkrecipes/zkrecipes/bench/internal/load"
)

type change func(*load.Shape)

// vary derives one workload from another.
func vary(name string, s load.Shape, changes ...change) load.Shape {
	s.Name = name
	for _, apply := range changes {
		apply(&s)
	}
	return s
}

func crowd(sessions, workers int) change {
	return func(s *load.Shape) { s.Sessions, s.Workers = sessions, workers }
}

func among(paths int) change         { return func(s *load.Shape) { s.Paths = paths } }
func holding(d time.Duration) change { return func(s *load.Shape) { s.Hold = d } }

func existing(s *load.Shape)   { s.Existing = true }
func prepared(s *load.Shape)   { s.Prepared = true }
func skewed(s *load.Shape)     { s.Keys = load.Skewed }
func keeping(s *load.Shape)    { s.Keep = true }
func allShared(s *load.Shape)  { s.Shared = 1 }
func throughTry(s *load.Shape) { s.Try = true }
func throughDo(s *load.Shape)  { s.Do = true }
func strict(s *load.Shape)     { s.Strict = true }
func distant(s *load.Shape)    { s.Delay = 2 * time.Millisecond }

func sized(recipe load.Recipe, size int) change {
	return func(s *load.Shape) { s.Recipe, s.Size = recipe, size }
}
