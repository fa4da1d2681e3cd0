package display

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"strings"

	"golang.org/x/term"
)

// Screen is an output stream, which may be a terminal.
type Screen struct {
	*os.File
	// Live is set for a terminal that can be redrawn.
	Live   bool
	colour bool
}

// Open looks at what a stream is connected to. Colour needs a terminal, and no NO_COLOR.
func Open(f *os.File) *Screen {
	live := term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" && enableEscapes(f)
	return &Screen{File: f, Live: live, colour: live && os.Getenv("NO_COLOR") == ""}
}

// Size is the terminal's, and otherwise unbounded.
func (s *Screen) Size() (columns, rows int) {
	columns, rows, err := term.GetSize(int(s.Fd()))
	if err != nil || columns == 0 || rows == 0 {
		return math.MaxInt, math.MaxInt
	}
	return columns, rows
}

// Paint returns a cell's text, in its style if the screen shows colour.
func (s *Screen) Paint(c Cell) string {
	if !s.colour || c.style == Plain {
		return c.text
	}
	return "\x1b[" + string(c.style) + "m" + c.text + "\x1b[0m"
}

// Print writes lines that are already escaped.
func (s *Screen) Print(lines ...string) error {
	w := bufio.NewWriterSize(s.File, 64<<10)
	for _, line := range lines {
		_, _ = w.WriteString(line) // Flush reports any error
		_ = w.WriteByte('\n')
	}
	return w.Flush()
}

// Redraw replaces all that a live screen shows with the lines that fit. It leaves no
// mode set, so the program can be killed at any time.
func (s *Screen) Redraw(lines []string) error {
	const home, noWrap, wrap, clearLine, clearBelow = "\x1b[H", "\x1b[?7l", "\x1b[?7h", "\x1b[2K", "\x1b[J"
	if _, rows := s.Size(); len(lines) >= rows {
		shown := max(0, rows-2)
		lines = append(lines[:shown:shown], fmt.Sprintf("... %d more", len(lines)-shown))
	}
	_, err := s.WriteString(home + noWrap + clearLine + strings.Join(lines, "\n"+clearLine) + "\n" + clearBelow + wrap)
	return err
}

// Overwrite replaces the cursor's line on a live screen.
func (s *Screen) Overwrite(line string) {
	_, _ = s.WriteString("\r\x1b[2K" + line) // only progress is lost
}
