package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/display"
	"github.com/zkrecipes/zkrecipes/inspect"
)

func shardsHeadline(set inspect.ShardSet) string {
	text := count(set.Count, "shard") + " on " + count(len(set.Instances), "instance")
	if len(set.Unowned) > 0 {
		text += fmt.Sprintf("; %d with no owner: %.200s", len(set.Unowned), ranges(set.Unowned))
	}
	return text
}

// shardsTable has a row for each instance.
func shardsTable(set inspect.ShardSet, columns int, now time.Time) *display.Table {
	table := display.NewTable("ROLE", "ID", "HOST", "PID", "AGE", "COUNT", "OWNS", "AWAITS")
	var owners []inspect.Owner
	for _, instance := range set.Instances {
		role := display.Text("member")
		if !instance.Member {
			role = display.Yellow.Of("outsider")
		} else if instance.Leads {
			role = display.Green.Of("leader")
		}
		owners = append(owners, instance.Owner)
		table.Add(slices.Concat([]display.Cell{role}, ownerCells(instance.Owner, now), []display.Cell{
			display.Text(strconv.Itoa(len(instance.Owns))), display.Text(ranges(instance.Owns)), display.Text(ranges(instance.Awaits)),
		})...)
	}
	table.Fit(columns, append(repeatedByID(owners), "AGE"), "ID", "HOST", "OWNS", "AWAITS")
	return table
}

// ranges writes ascending numbers as "0-3,7".
func ranges(numbers []int) string {
	var parts []string
	for len(numbers) > 0 {
		run := 1
		for run < len(numbers) && numbers[run] == numbers[0]+run {
			run++
		}
		part := strconv.Itoa(numbers[0])
		if run > 1 {
			part += "-" + strconv.Itoa(numbers[run-1])
		}
		parts, numbers = append(parts, part), numbers[run:]
	}
	return strings.Join(parts, ",")
}
