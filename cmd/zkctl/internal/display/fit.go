package display

import (
	"slices"
	"strings"

	"github.com/rivo/uniseg"
)

const (
	ellipsis = "..."
	// An elastic column shrinks to comfortable before any column is dropped, and never below narrowest.
	comfortable, narrowest = 24, 9
)

// Fit narrows a full table to so many columns, if it can. It drops the optional
// columns, in the order given, and shortens the cells of the elastic ones. The first
// column names its row, so a cell that is too long for it gets a line of its own instead.
func (t *Table) Fit(columns int, optional []string, elastic ...string) {
	for _, title := range optional {
		excess := 0
		for _, i := range t.columnsOf(elastic...) {
			excess += max(0, t.widths[i]-comfortable)
		}
		if t.Width()-excess > columns {
			t.drop(title)
		}
	}
	shrinking := t.columnsOf(elastic...)
	for t.Width() > columns && len(shrinking) > 0 {
		widest := slices.MaxFunc(shrinking, func(a, b int) int { return t.widths[a] - t.widths[b] })
		if t.widths[widest] <= narrowest {
			break
		}
		t.widths[widest]--
		if widest == 0 {
			t.widths[0] = t.widestWithin(0, t.widths[0])
		}
	}
	for _, row := range t.rows {
		for i := 1; i < len(row); i++ {
			row[i].text = clip(row[i].text, t.widths[i])
		}
	}
}

func (t *Table) widestWithin(column, limit int) (widest int) {
	for _, row := range t.rows {
		if w := width(row[column].text); w <= limit {
			widest = max(widest, w)
		}
	}
	return widest
}

func (t *Table) columnsOf(titles ...string) (indexes []int) {
	for i, header := range t.rows[0] {
		if slices.Contains(titles, header.text) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (t *Table) drop(title string) {
	for _, i := range t.columnsOf(title) {
		t.widths = slices.Delete(t.widths, i, i+1)
		for j, row := range t.rows {
			t.rows[j] = slices.Delete(row, i, i+1)
		}
	}
}

// Wrap escapes a sentence, and breaks it between words to fit the screen. Each further line starts with indent.
func (s *Screen) Wrap(style Style, text, indent string) []string {
	columns, _ := s.Size()
	lines := wrap(Escape(text), indent, columns)
	for i, line := range lines {
		lines[i] = s.Paint(Cell{line, style})
	}
	return lines
}

// wrap leaves a word that is too long whole, so that it can be copied.
func wrap(text, indent string, columns int) (lines []string) {
	words := strings.Split(text, " ")
	line := words[0]
	for _, word := range words[1:] {
		if width(line)+1+width(word) > columns {
			lines, line = append(lines, line), indent+word
		} else {
			line += " " + word
		}
	}
	return append(lines, line)
}

func width(text string) int {
	if isPlain(text) {
		return len(text)
	}
	return uniseg.StringWidth(text)
}

// clip takes out the middle, since the names of hosts often differ only at their end.
func clip(text string, columns int) string {
	whole := width(text)
	if whole <= columns {
		return text
	}
	start := head(text, (columns-len(ellipsis))/2) + ellipsis
	chars := uniseg.NewGraphemes(text)
	for left := whole; width(start)+left > columns && chars.Next(); {
		left -= chars.Width()
	}
	_, end := chars.Positions()
	return start + text[end:]
}

// head is as many whole characters as fit.
func head(text string, columns int) string {
	end := 0
	for chars := uniseg.NewGraphemes(text); chars.Next() && chars.Width() <= columns; {
		columns -= chars.Width()
		_, end = chars.Positions()
	}
	return text[:end]
}
