package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/zkrecipes/zkrecipes/bench/internal/contest"
	"github.com/zkrecipes/zkrecipes/bench/internal/load"
	"github.com/zkrecipes/zkrecipes/bench/internal/report"
	"github.com/zkrecipes/zkrecipes/bench/internal/zoo"
)

// event is a workload, with the ratios to the best peer that zkrecipes must reach and aims for.
type event struct {
	load.Shape
	must, aim float64
}

// tournament is a suite of events that every contestant plays.
type tournament struct {
	title, note string
	warmUp      []load.Shape
	events      []event
}

// play runs the events that the flags select and prints their tables, after a failure too.
func (t tournament) play(ctx context.Context, set settings, a arena, field []contest.Contestant) (report.Standings, error) {
	events, badEvent := pick(set.workloads, t.events, func(e event) string { return e.Name })
	field, badContestant := pick(set.contestants, field, contestantName)
	s := newStandings(t.title, set, field, t.note)
	if err := errors.Join(badEvent, badContestant); err != nil {
		return s, err
	}
	ref := set.referee()
	if err := ref.Warm(ctx, set.warmUp, t.warmUp, field); err != nil {
		return s, err
	}
	defer func() { fmt.Printf("%s\n%s\n", s.Summary(), s.Details()) }()
	for _, e := range events {
		result, err := ref.Match(ctx, e.Shape, field)
		if err != nil {
			return s, err
		}
		write, err := a.WriteTime(e.Delay)
		if err != nil {
			return s, err
		}
		limit := e.Limit(result.Median(zoo.Name).Hold, write)
		s.Rows = append(s.Rows, report.Row{Result: result, Must: e.must, Aim: e.aim, Limit: limit})
	}
	return s, nil
}

func newStandings(title string, set settings, field []contest.Contestant, note string) report.Standings {
	s := report.Standings{Title: title, Ours: zoo.Name, Note: fmt.Sprintf(
		"Cycles a second and the p99 wait, as medians of %d alternating rounds of at least %v. %s", set.rounds, set.length, note)}
	for _, c := range field {
		s.Contestants = append(s.Contestants, c.Name)
	}
	return s
}

func contestantName(c contest.Contestant) string { return c.Name }
