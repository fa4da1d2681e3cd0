package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zkrecipes/zkrecipes/bench/internal/contest"
	"github.com/zkrecipes/zkrecipes/bench/internal/load"
)

// Standings are the results of several matches between the same contestants.
type Standings struct {
	Title, Note string
	Contestants []string
	Ours        string // the contestant whose ratio is shown
	Rows        []Row
}

// Row is one match, with the ratios that ours must reach and aims for. Either may be 0.
type Row struct {
	contest.Result
	Must, Aim float64
	// Limit is the most that any lock could serve, or 0.
	Limit float64
}

// Summary has each contestant's rate and p99 wait, and our ratio beside its targets.
func (s Standings) Summary() *Table {
	t := &Table{Title: s.Title, Note: s.Note, Columns: slices.Concat(
		[]string{"Workload", "Sessions × workers", "Paths"}, s.Contestants)}
	targets := slices.ContainsFunc(s.Rows, func(r Row) bool { return r.Must > 0 })
	if targets {
		t.Columns = append(t.Columns, "Limit", "Ratio to best peer", "Must reach", "Aim", "Verdict")
	}
	for _, r := range s.Rows {
		cells := []string{r.Name, fmt.Sprintf("%d × %d", r.Sessions, r.Workers), describe(r.Shape)}
		for _, name := range s.Contestants {
			m := r.Median(name)
			cells = append(cells, when(m.Rate > 0, Number(m.Rate)+" ("+Duration(m.P99)+")"))
		}
		if ratio := r.Ratio(s.Ours); targets {
			cells = append(cells, when(r.Limit > 0, Number(r.Limit)), Ratio(ratio), Target(r.Must), Target(r.Aim), Verdict(ratio, r.Must, r.Aim))
		}
		t.Add(cells...)
	}
	return t
}

// Ratios has our rate over each peer's.
func (s Standings) Ratios() *Table {
	peers := slices.DeleteFunc(slices.Clone(s.Contestants), func(name string) bool { return name == s.Ours })
	t := &Table{Title: s.Title + ": " + s.Ours + " over each", Columns: append([]string{"Workload"}, peers...)}
	for _, r := range s.Rows {
		cells := []string{r.Name}
		for _, peer := range peers {
			cells = append(cells, Ratio(r.Over(s.Ours, peer)))
		}
		t.Add(cells...)
	}
	return t
}

// Details has a line for each contestant in each match.
func (s Standings) Details() *Table {
	t := &Table{
		Title: s.Title + " in detail",
		Note:  "Spread is the busiest session's cycles less the idlest's, over the mean.",
		Columns: []string{
			"Workload", "Contestant", "Cycles/s", "Slowest and fastest round",
			"p50 wait", "p99 wait", "Mean hold", "Spread", "Requests a cycle",
		},
	}
	for _, r := range s.Rows {
		for _, name := range s.Contestants {
			m, rates := r.Median(name), r.Rates(name)
			if rates == nil {
				continue
			}
			t.Add(r.Name, name, Number(m.Rate), Number(slices.Min(rates))+" to "+Number(slices.Max(rates)),
				Duration(m.P50), Duration(m.P99), when(m.Hold > 0, Duration(m.Hold)),
				when(r.Sessions > 1 && r.Keys != "", Count(100*m.Spread)+"%"), when(m.Requests > 0, Number(m.Requests)))
		}
	}
	return t
}

func when(measured bool, figure string) string {
	if !measured {
		return None
	}
	return figure
}

// describe says in words what the name and the crowd leave out.
func describe(s load.Shape) string {
	var words []string
	add := func(applies bool, text string) {
		if applies {
			words = append(words, text)
		}
	}
	add(s.Keys == load.Random && s.Paths == 1, "one")
	add(s.Keys == load.Random && s.Paths > 1, "random among "+Count(s.Paths))
	add(s.Keys == load.Skewed, "skewed among "+Count(s.Paths))
	add(s.Keys == load.Own, "one for each worker")
	add(s.Keys == load.Fresh || s.Keys == "", "a new one each cycle")
	add(s.Existing, "created beforehand")
	add(s.Prepared, "each used before")
	add(s.Recipe == load.Semaphore, Count(s.Size)+" permits")
	add(s.Recipe == load.MultiLock, Count(s.Size)+" members")
	add(s.Shared > 0, Count(100*s.Shared)+"% shared")
	add(s.Hold > 0, fmt.Sprint("held for ", s.Hold))
	add(s.Delay > 0, fmt.Sprint(s.Delay, " added latency"))
	add(s.Do, "through `Do`")
	add(s.Try, "through the try")
	add(s.Keep, "`WithKeep`")
	add(s.Strict, "strict order")
	return strings.Join(words, ", ")
}
