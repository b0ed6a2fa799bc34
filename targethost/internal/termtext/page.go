package termtext

import (
	"slices"
	"strings"
)

// secondHalf is the cell after a character that is two columns wide.
const secondHalf = 0

// A line is what lies between two newlines, over however many rows it wraps.
type line struct {
	cells   []rune // a negative cell is hidden, and ^cell indexes page.labels
	redrawn bool   // blanks at its end may be there only to wipe older text
	written bool   // it has reached the output, as shown
	shown   string
}

// A page is the lines that a program can still change, and its cursor.
type page struct {
	Terminal
	modes  *Modes
	out    output
	lines  []*line
	labels []string
	spare  []rune // the room of a line that has scrolled away

	y, x      int  // the cursor: an index into lines, and one into that line's cells
	atMargin  bool // the last character filled its row, and the cursor has not left that row
	unchecked bool // a line changed after Hide last saw it
	midRun    bool // Hide has seen the line since the cursor last jumped
	screenRow int  // the cursor's row, counted from one that was asked for by number, or zero

	saved  *line // where the cursor was saved; nil once it has been sent to another row by number
	savedX int
}

func (p *page) put(r rune) {
	if p.x >= maxLine {
		p.spill()
	}
	if p.atMargin {
		p.countRows(1)
	}
	l := p.lines[p.y]
	switch {
	case p.x >= len(l.cells):
		for len(l.cells) < p.x {
			l.cells = append(l.cells, ' ')
		}
		l.cells = append(l.cells, r)
	case l.cells[p.x] != r:
		if !p.midRun {
			p.edit()
			p.midRun = true
		}
		l.cells[p.x] = r
	}
	p.x++
	p.atMargin, p.unchecked = p.x%p.Columns == 0, true
	if p.atMargin && r == ' ' && p.screenRow > 0 {
		l.redrawn = true // a full-screen program pads its rows
	}
}

// countRows follows the cursor for as long as its row can be known.
func (p *page) countRows(n int) {
	if p.screenRow > 0 {
		p.screenRow = max(p.screenRow+n, 0)
	}
}

// edit returns the cursor's line, made ready to lose some of its text.
func (p *page) edit() *line {
	l := p.lines[p.y]
	l.redrawn = true
	if p.Hide != nil && p.unchecked {
		p.unchecked = false
		p.hide(l)
	}
	return l
}

func (p *page) text(l *line) string {
	cells := l.cells
	if l.redrawn {
		keep := 0
		if l == p.lines[p.y] {
			keep = p.x // the blank that ends a prompt
		}
		for len(cells) > keep && cells[len(cells)-1] == ' ' {
			cells = cells[:len(cells)-1]
		}
	}
	var text strings.Builder
	text.Grow(len(cells))
	var previous rune
	for _, cell := range cells {
		switch {
		case cell == secondHalf:
			continue
		case cell > 0:
			text.WriteRune(cell)
		case cell != previous:
			text.WriteString(p.labels[^cell])
		}
		previous = cell
	}
	return text.String()
}

// spill writes out the cursor's line and those above it, and goes on with the
// same line as if it were empty.
func (p *page) spill() {
	for p.y > 0 {
		p.scroll()
	}
	l := p.lines[0]
	p.out.add(p, l, false)
	*l = line{cells: l.cells[:0], written: l.written}
	p.x = 0
}

// scroll writes out the top line and forgets it.
func (p *page) scroll() {
	p.hideAcrossMargin(0)
	p.out.add(p, p.lines[0], true)
	p.spare, p.lines = p.lines[0].cells[:0], p.lines[1:]
	p.y--
}

// cell returns the index of the cell under the cursor.
func (p *page) cell() int {
	if p.atMargin {
		return p.x - 1
	}
	return p.x
}

func (p *page) column() int   { return p.cell() % p.Columns }
func (p *page) rowStart() int { return p.cell() - p.column() }

// lastRow returns the index of the first cell in the last row of line y.
func (p *page) lastRow(y int) int {
	return max(len(p.lines[y].cells)-1, 0) / p.Columns * p.Columns
}

func (p *page) jump(y, x int) {
	p.unchecked = p.unchecked || y != p.y
	p.y, p.x, p.atMargin, p.midRun = y, x, false, false
}

func (p *page) toColumn(column int) {
	p.jump(p.y, p.rowStart()+min(max(column, 0), p.Columns-1))
}

func (p *page) up(rows int) {
	p.countRows(-rows)
	for range min(rows, p.Rows) {
		if p.rowStart() > 0 {
			p.jump(p.y, p.cell()-p.Columns)
		} else if p.y > 0 {
			p.jump(p.y-1, p.lastRow(p.y-1)+p.column())
		}
	}
}

func (p *page) down(rows int) {
	p.countRows(rows)
	for range min(rows, p.Rows) {
		if p.rowStart() < p.lastRow(p.y) {
			p.jump(p.y, p.cell()+p.Columns)
			continue
		}
		if p.y == len(p.lines)-1 {
			p.lines, p.spare = append(p.lines, &line{cells: p.spare}), nil
		}
		p.jump(p.y+1, p.column())
		if len(p.lines) > p.Rows {
			p.scroll()
		}
	}
}

func (p *page) newline() {
	p.down(1)
	p.toColumn(0)
}

// toScreenRow stands in for a move to a numbered row: any other row than the
// cursor's is a fresh line at the end of the text.
func (p *page) toScreenRow(row int) {
	if row != p.screenRow {
		p.freshLine()
		p.screenRow, p.saved = row, nil
	}
}

func (p *page) freshLine() {
	last := len(p.lines) - 1
	p.jump(last, p.lastRow(last))
	if len(p.lines[last].cells) > 0 {
		p.newline()
	}
}

func (p *page) saveCursor() { p.saved, p.savedX = p.lines[p.y], p.x }

// restoreCursor goes back to redraw. After a visit to another row, as for apt's
// status line, the text goes on below what was written there.
func (p *page) restoreCursor() {
	y := slices.Index(p.lines, p.saved)
	if y != p.y {
		p.screenRow = 0
	}
	if y < 0 {
		p.freshLine()
		return
	}
	p.jump(y, p.savedX)
}

// erase blanks the cells of the cursor's line from start up to end.
func (p *page) erase(start, end int) {
	if start >= len(p.lines[p.y].cells) {
		return
	}
	l := p.edit()
	if end >= len(l.cells) {
		l.cells = l.cells[:start]
		return
	}
	for i := start; i < end; i++ {
		l.cells[i] = ' '
	}
}

func (p *page) eraseBelow() {
	p.erase(p.x, maxLine)
	if slices.Contains(p.lines[p.y+1:], p.out.open) {
		p.out.endLine()
	}
	p.lines = slices.Delete(p.lines, p.y+1, len(p.lines))
}

func (p *page) deleteCells(n int) {
	if p.x < len(p.lines[p.y].cells) {
		l := p.edit()
		l.cells = slices.Delete(l.cells, p.x, min(p.x+n, len(l.cells)))
		p.unchecked = true
	}
}

func (p *page) insertBlanks(n int) {
	if p.x < len(p.lines[p.y].cells) {
		l := p.edit()
		n = min(n, p.Columns, maxLine-len(l.cells))
		l.cells = slices.Insert(l.cells, p.x, slices.Repeat([]rune{' '}, n)...)
	}
}
