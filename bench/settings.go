package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/zkrecipes/zkrecipes/bench/internal/contest"
)

// settings are the command line's flags.
type settings struct {
	workloads, contestants globs
	rounds                 int
	length, warmUp         time.Duration
	scale                  float64
	chart, cpuProfile      string

	profile *contest.Profile
}

func parseFlags() (set settings, err error) {
	flag.Var(&set.workloads, "workloads", "run only these `names`, such as hot,solo or 'delay-*'")
	flag.Var(&set.contestants, "contestants", "run only these `names`, such as zkrecipes,zk.Lock or 'pg-*'")
	flag.IntVar(&set.rounds, "rounds", 0, "rounds for each contestant and workload (default: the suite's own)")
	flag.DurationVar(&set.length, "length", 0, "timed length of a round (default: the suite's own)")
	flag.DurationVar(&set.warmUp, "warmup", time.Minute, "unscored load before a suite, for the JVMs' compilers")
	flag.Float64Var(&set.scale, "scale", 1, "multiply the sizes in growth and cli by this")
	flag.StringVar(&set.chart, "chart", "", "draw the workloads suite to this SVG or PNG `file`")
	flag.StringVar(&set.cpuProfile, "cpuprofile", "", "write a CPU profile of zkrecipes' rounds to this `file`")
	flag.Parse()
	if set.rounds < 0 || set.length < 0 || set.scale <= 0 {
		return set, errors.New("-rounds, -length and -scale must be positive")
	}
	return set, nil
}

func (set settings) withDefaults(s suite) settings {
	set.rounds, set.length = cmp.Or(set.rounds, s.rounds), cmp.Or(set.length, s.length)
	return set
}

func (set settings) scaled(size int) int { return max(1, int(float64(size)*set.scale)) }

func (set settings) referee() *contest.Referee {
	return &contest.Referee{Rounds: set.rounds, Length: set.length, Profile: set.profile}
}

// globs is a flag that selects names. When empty it selects all.
type globs []string

func (g *globs) String() string { return strings.Join(*g, ",") }

func (g *globs) Set(list string) error {
	*g = append(*g, strings.Split(list, ",")...)
	return nil
}

// pick returns the items that g selects. A pattern that selects nothing is a mistake.
func pick[T any](g globs, items []T, name func(T) string) ([]T, error) {
	var names []string
	for _, item := range items {
		names = append(names, name(item))
	}
	for _, pattern := range g {
		if !slices.ContainsFunc(names, globs{pattern}.match) {
			return nil, fmt.Errorf("%q matches none of %s", pattern, strings.Join(names, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !g.match(name(item)) }), nil
}

func (g globs) match(name string) bool {
	return len(g) == 0 || slices.ContainsFunc(g, func(pattern string) bool {
		ok, _ := path.Match(pattern, name) // a malformed pattern matches nothing
		return ok
	})
}
