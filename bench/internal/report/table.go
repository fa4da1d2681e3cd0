// Package report turns results into Markdown tables and a chart.
package report

import (
	"fmt"
	"strings"
)

// Table is a Markdown table under a heading and a note on method.
type Table struct {
	Title, Note string
	Columns     []string
	rows        [][]string
}

// Add appends a row.
func (t *Table) Add(cells ...string) { t.rows = append(t.rows, cells) }

// String returns the Markdown.
func (t *Table) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "### %s\n\n", t.Title)
	if t.Note != "" {
		fmt.Fprintf(&b, "%s\n\n", t.Note)
	}
	b.WriteString(line(t.Columns) + strings.Repeat("|---", len(t.Columns)) + "|\n")
	for _, row := range t.rows {
		b.WriteString(line(row))
	}
	return b.String()
}

func line(cells []string) string {
	var b strings.Builder
	for _, cell := range cells {
		b.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
	}
	return b.String() + "|\n"
}
