package terminal

import (
	"fmt"
	"strings"
)

const (
	gap = "  "
	// minWrap is the narrowest that a last column is wrapped to.
	minWrap = 20
)

// Table lines up rows of cells. The zero value has no header.
type Table struct{ rows [][]Text }

// NewTable returns a table with a header.
func NewTable(header ...string) *Table {
	cells := make([]any, len(header))
	for i, name := range header {
		cells[i] = Strong.Of(name)
	}
	table := &Table{}
	table.Row(cells...)
	return table
}

// Row adds a row. A cell is a [Text], or any value to print plainly.
func (t *Table) Row(cells ...any) {
	row := make([]Text, len(cells))
	for i, cell := range cells {
		row[i] = textOf(cell)
	}
	t.rows = append(t.rows, row)
}

// DropFirstColumn takes the first cell out of every row so far.
func (t *Table) DropFirstColumn() {
	for i, row := range t.rows {
		t.rows[i] = row[1:]
	}
}

// Table prints a table.
func (s *Stream) Table(t *Table) {
	lines, _ := s.Layout(t)
	for _, line := range lines {
		_, _ = fmt.Fprintln(s, line)
	}
}

// Layout returns a table's lines, and whether all are within the stream's width.
// On a terminal the last column is wrapped, where that leaves it readable.
func (s *Stream) Layout(t *Table) (lines []string, fits bool) {
	var widths []int
	for _, row := range t.rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], Width(cell.words))
		}
	}
	fits = true
	for _, row := range t.rows {
		start, indent := "", 0
		for i, cell := range row[:len(row)-1] {
			start += s.paint(cell) + strings.Repeat(" ", widths[i]-Width(cell.words)) + gap
			indent += widths[i] + len(gap)
		}
		last := row[len(row)-1]
		parts := []string{last.words}
		if room := s.Width - indent - 1; room >= minWrap {
			parts = wrap(last.words, room)
		}
		for _, part := range parts {
			lines = append(lines, strings.TrimRight(start+s.paint(Text{part, last.style}), " "))
			fits = fits && indent+Width(part) < s.Width
			start = strings.Repeat(" ", indent)
		}
	}
	return lines, fits
}
