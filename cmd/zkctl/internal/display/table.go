package display

import "strings"

// Style is a colour or a weight.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// Cell is text that has been escaped, and its style.
type Cell struct {
	text  string
	style Style
}

// Text returns a plain cell.
func Text(text string) Cell { return Plain.Of(text) }

// Of returns a cell in this style. An empty one shows a dash, so that awk can count columns.
func (s Style) Of(text string) Cell {
	if text == "" {
		return Cell{text: "-"}
	}
	return Cell{Escape(text), s}
}

// Short returns a plain cell of at most so many columns.
func Short(text string, columns int) Cell {
	c := Text(text)
	c.text = clip(c.text, columns)
	return c
}

// Table is rows of cells under a header.
type Table struct {
	rows   [][]Cell
	widths []int
}

const gutter = 2

// NewTable returns a table with only its header.
func NewTable(titles ...string) *Table {
	t := &Table{widths: make([]int, len(titles))}
	header := make([]Cell, len(titles))
	for i, title := range titles {
		header[i] = Bold.Of(title)
	}
	t.Add(header...)
	return t
}

// Add appends a row, which has a cell for each title.
func (t *Table) Add(row ...Cell) {
	for i, c := range row {
		t.widths[i] = max(t.widths[i], width(c.text))
	}
	t.rows = append(t.rows, row)
}

// Width is the columns that the table takes.
func (t *Table) Width() int {
	total := gutter * (len(t.widths) - 1)
	for _, w := range t.widths {
		total += w
	}
	return total
}

// Lines returns the table aligned, and in colour if the screen shows it.
func (t *Table) Lines(s *Screen) []string {
	lines := make([]string, 0, len(t.rows))
	var line []byte
	for _, row := range t.rows {
		line = line[:0]
		for j, c := range row {
			if width(c.text) > t.widths[j] { // see Fit
				lines, c = append(lines, s.Paint(c)), Cell{}
			}
			line = append(line, s.Paint(c)...)
			if j < len(row)-1 {
				line = append(line, strings.Repeat(" ", t.widths[j]+gutter-width(c.text))...)
			}
		}
		lines = append(lines, string(line))
	}
	return lines
}
