package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/display"
	"github.com/zkrecipes/zkrecipes/inspect"
)

// maxName is the most columns that an id or a host takes.
const maxName = 48

// statusLines is what status prints, and what watch keeps on the screen.
func statusLines(screen *display.Screen, status inspect.Status, now time.Time) []string {
	lines := screen.Wrap(display.Plain, status.Path+": "+headline(status, now), "  ")
	path := display.Escape(status.Path)
	lines[0] = strings.Replace(lines[0], path, screen.Paint(display.Bold.Of(status.Path)), 1)
	if status.LastRun != nil {
		lines = append(lines, jobLines(screen, *status.LastRun, now)...)
	}
	switch columns, _ := screen.Size(); {
	case status.Shards != nil:
		return append(lines, shardsTable(*status.Shards, columns, now).Lines(screen)...)
	case len(status.Queue) == 0:
		return lines
	case status.Kind == inspect.Group:
		return append(lines, groupTable(status, columns, now).Lines(screen)...)
	default:
		return append(lines, fittedQueueTable(status, columns, now).Lines(screen)...)
	}
}

func headline(status inspect.Status, now time.Time) string {
	holding := len(status.Holders())
	waiting := len(status.Queue) - holding
	switch {
	case status.Kind == inspect.Barrier:
		return fmt.Sprintf("barrier, set by %s %s ago", who(*status.SetBy), age(status.SetBy.Since, now))
	case status.Kind == inspect.Ephemeral && status.SetBy.PID != 0:
		return fmt.Sprintf("ephemeral node, made %s ago by %s", age(status.SetBy.Since, now), who(*status.SetBy))
	case status.Kind == inspect.Ephemeral:
		return fmt.Sprintf("ephemeral node, made %s ago by session %s, with data %.200q",
			age(status.SetBy.Since, now), sessionName(status.SetBy.Session), status.SetBy.ID)
	case status.Kind == inspect.DoubleBarrier && holding > 0:
		return fmt.Sprintf("double barrier, open, %d inside", holding)
	case status.Kind == inspect.DoubleBarrier:
		return fmt.Sprintf("double barrier, %d waiting to enter", waiting)
	case status.Kind == inspect.Semaphore:
		return fmt.Sprintf("%s, %d holding, %d waiting", kindName(status), holding, waiting)
	case status.Kind == inspect.Group:
		return "group, " + count(holding, "member")
	case status.Shards != nil:
		return shardsHeadline(*status.Shards)
	case len(status.Queue) == 0:
		return "free"
	}
	return fmt.Sprintf("%d holding, %d waiting", holding, waiting)
}

func kindName(status inspect.Status) string {
	switch {
	case status.Capacity > 0:
		return fmt.Sprintf("%s(%d)", status.Kind, status.Capacity)
	case status.Shards != nil:
		return fmt.Sprintf("%s(%d)", status.Kind, status.Shards.Count)
	}
	return string(status.Kind)
}

// fittedQueueTable shortens the node names first, and then gives up what says least.
func fittedQueueTable(status inspect.Status, columns int, now time.Time) *display.Table {
	table := queueTable(status, now, func(node string) string { return node })
	if table.Width() <= columns {
		return table
	}
	optional := append(repeatedByID(ownersOf(status.Queue)), "TOKEN", "WAITS-FOR")
	if !slices.ContainsFunc(status.Queue, func(e inspect.Entry) bool { return e.Mode != status.Queue[0].Mode }) {
		optional = append(optional, "MODE")
	}
	table = queueTable(status, now, abbreviate)
	table.Fit(columns, optional, "ID", "HOST")
	return table
}

func queueTable(status inspect.Status, now time.Time, nodeName func(string) string) *display.Table {
	table := display.NewTable("#", "STATE", "MODE", "ID", "HOST", "PID", "AGE", "TOKEN", "WAITS-FOR", "NODE")
	places := make(map[string]string, len(status.Queue))
	for i, e := range status.Queue {
		place := strconv.Itoa(i + 1)
		places[e.Node] = "#" + place
		table.Add(slices.Concat(
			[]display.Cell{display.Text(place), stateCell(status.Kind, e), display.Text(string(e.Mode))}, ownerCells(e.Owner, now),
			[]display.Cell{display.Text(number(e.Token)), display.Text(places[e.WaitsFor]), display.Text(nodeName(e.Node))})...)
	}
	return table
}

func groupTable(status inspect.Status, columns int, now time.Time) *display.Table {
	table := display.NewTable("#", "ID", "HOST", "PID", "AGE", "NODE", "DATA")
	for i, e := range status.Queue {
		table.Add(slices.Concat([]display.Cell{display.Text(strconv.Itoa(i + 1))}, ownerCells(e.Owner, now),
			[]display.Cell{display.Text(abbreviate(e.Node)), display.Short(e.Data, 2*maxName)})...)
	}
	table.Fit(columns, append(repeatedByID(ownersOf(status.Queue)), "NODE"), "ID", "HOST", "DATA")
	return table
}

func stateCell(kind inspect.Kind, e inspect.Entry) display.Cell {
	switch {
	case kind == inspect.Group:
		return display.Green.Of("member")
	case e.State == inspect.Holding && e.Kept:
		return display.Green.Of("kept")
	case e.State == inspect.Holding:
		return display.Green.Of(string(e.State))
	}
	return display.Yellow.Of(string(e.State))
}

// ownerCells are for the columns ID, HOST, PID and AGE.
func ownerCells(o inspect.Owner, now time.Time) []display.Cell {
	id := display.Short(o.ID, maxName)
	if o.Revoked {
		id = display.Red.Of(name(o))
	}
	return []display.Cell{id, display.Short(o.Host, maxName), display.Text(number(int64(o.PID))), display.Text(age(o.Since, now))}
}

func ownersOf(entries []inspect.Entry) []inspect.Owner {
	return listOf(entries, func(e inspect.Entry) inspect.Owner { return e.Owner })
}

// repeatedByID names the columns that add nothing to these owners' ids.
func repeatedByID(owners []inspect.Owner) []string {
	if slices.ContainsFunc(owners, func(o inspect.Owner) bool { return who(o) != name(o) }) {
		return nil
	}
	return []string{"HOST", "PID"}
}

// name is the shortest way to tell an owner.
func name(o inspect.Owner) string {
	if o.Revoked {
		return strings.TrimSpace(fmt.Sprintf("%.*s (revoked)", maxName, o.ID))
	}
	return cmp.Or(o.ID, "(no id)")
}

// who is name with the host and pid, unless the id is just those.
func who(o inspect.Owner) string {
	if process := fmt.Sprintf("%s:%d", o.Host, o.PID); o.Host != "" && process != o.ID {
		return name(o) + " (" + process + ")"
	}
	return name(o)
}

// sessionName is in hex, as the servers' logs have it.
func sessionName(id int64) string { return fmt.Sprintf("%#x", uint64(id)) }

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// age and number are empty for what is not known.

func age(since, now time.Time) string {
	if since.IsZero() {
		return ""
	}
	return display.Age(now.Sub(since))
}

func number(n int64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}
