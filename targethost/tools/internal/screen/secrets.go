package screen

import (
	"bytes"
	"slices"
	"strconv"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/vt"

	"github.com/hostlink-sdk/hostlink/mask"
)

const (
	// maxWrapped is over how many rows a secret is followed while it is being drawn.
	maxWrapped = 8
	// maxChance is how many cells of a secret may outlast it by chance: a program
	// does not redraw a cell whose character stays the same.
	maxChance = 2
	tabWidth  = 8
	// withheld stands for text before the cursor that may turn out to be a secret.
	withheld = "…"
)

// A row is the cells of one line of the screen.
//
// A cell's link, which no program can set here, says that it is part of a secret:
// the URL is the placeholder, and the parameters tell one occurrence from another.
// The emulator moves it with the cell, and drops it when the cell is overwritten.
type row []*uv.Cell

func rowAt(emulator *vt.Emulator, y int) row {
	cells := make(row, emulator.Width())
	for x := range cells {
		cells[x] = emulator.CellAt(x, y)
	}
	return cells
}

func isBlank(cell *uv.Cell) bool { return cell.Content == " " }

// isFrame reports whether cell is a line or a block, as boxes and scroll bars have.
func isFrame(cell *uv.Cell) bool { return "\u2500" <= cell.Content && cell.Content < "\u2600" }

func isEdge(cell *uv.Cell) bool { return isBlank(cell) || isFrame(cell) }

func (r row) trimLeft(drop func(*uv.Cell) bool) row {
	for len(r) > 0 && drop(r[0]) {
		r = r[1:]
	}
	return r
}

func (r row) trimRight(drop func(*uv.Cell) bool) row {
	for len(r) > 0 && drop(r[len(r)-1]) {
		r = r[:len(r)-1]
	}
	return r
}

// wraps reports whether the row's text may go on in the next.
func (r row) wraps(columns int) bool { return len(r) == columns && !isEdge(r[columns-1]) }

// A reading is one way to take rows as a text.
type reading struct {
	text  []byte
	cells []*uv.Cell // for each byte; nil for one that was put between rows
}

func (r *reading) add(text string, cell *uv.Cell) {
	r.text = append(r.text, text...)
	for range len(text) {
		r.cells = append(r.cells, cell)
	}
}

func (r *reading) addRow(cells row, end string) {
	for _, cell := range cells {
		r.add(cell.Content, cell)
	}
	r.add(end, nil)
}

// asLines reads each row as a line.
func asLines(rows []row) (r reading) {
	for _, cells := range rows {
		r.addRow(cells.trimRight(isBlank), "\n")
	}
	return r
}

// asWrapped lets a full row go on in the next, as the terminal wraps.
func asWrapped(rows []row, columns int) (r reading) {
	for _, cells := range rows {
		if cells.wraps(columns) {
			r.addRow(cells, "")
		} else {
			r.addRow(cells.trimRight(isBlank), "\n")
		}
	}
	return r
}

// asParagraph joins the rows without their margins and frames, as a dialog wraps:
// inside a word, or at a blank.
func asParagraph(rows []row, between string) (r reading) {
	for _, cells := range rows {
		r.addRow(cells.trimRight(isEdge).trimLeft(isEdge), between)
	}
	return r
}

// asTabbed takes blanks that end at a tab stop for a tab.
func asTabbed(rows []row) (r reading) {
	for _, cells := range rows {
		for stop := range slices.Chunk(cells.trimRight(isBlank), tabWidth) {
			text := stop.trimRight(isBlank)
			if r.addRow(text, ""); len(text) < len(stop) {
				r.add("\t", stop[len(text)])
			}
		}
		r.add("\n", nil)
	}
	return r
}

// mark makes the cells of each span a secret's.
func (s *Screen) mark(r reading, spans []mask.Span) {
	for _, span := range spans {
		s.secrets++
		link := uv.Link{URL: span.Placeholder, Params: strconv.Itoa(s.secrets)}
		for _, cell := range r.cells[span.Start:span.End] {
			if cell != nil {
				cell.Link = link
			}
		}
	}
}

func (s *Screen) markExact(readings ...reading) {
	for _, r := range readings {
		s.mark(r, s.config.Exact.Find(r.text))
	}
}

// markSecretsAround marks those in row y, and in the rows that wrap into it.
func (s *Screen) markSecretsAround(emulator *vt.Emulator, y int) {
	first, last := y, emulator.Width()-1
	for first > max(0, y-maxWrapped) && !isEdge(emulator.CellAt(last, first-1)) {
		first--
	}
	var rows []row
	for ; first <= y; first++ {
		rows = append(rows, rowAt(emulator, first))
	}
	s.markExact(asWrapped(rows, emulator.Width()))
}

// maskedRows returns a copy of the screen, with every secret marked.
func (s *Screen) maskedRows(emulator *vt.Emulator, masker *mask.Masker) []row {
	var rows []row
	for _, line := range emulator.Scrollback().Lines() {
		rows = append(rows, copyRow(len(line), line.At))
	}
	above := len(rows)
	for y := range emulator.Height() {
		rows = append(rows, copyRow(emulator.Width(), func(x int) *uv.Cell { return emulator.CellAt(x, y) }))
	}
	forgetRemnants(rows)

	lines, wrapped := asLines(rows), asWrapped(rows, emulator.Width())
	s.mark(lines, masker.Find(lines.text))
	s.mark(wrapped, slices.DeleteFunc(masker.Find(wrapped.text), wrapped.isCutOff))
	s.markExact(asParagraph(rows, ""), asParagraph(rows, " "), asTabbed(rows), wrapped)

	cursor := emulator.CursorPosition()
	if cursor.X == emulator.Width()-1 {
		cursor.X++ // it stays on the last character of a full row
	}
	y := above + cursor.Y
	s.withhold(asWrapped(append(slices.Clone(rows[max(0, y-1):y]), rows[y][:cursor.X]), emulator.Width()))
	return rows[above:]
}

func copyRow(length int, at func(x int) *uv.Cell) row {
	copies, cells := make([]uv.Cell, length), make(row, length)
	for x := range cells {
		copies[x] = *at(x)
		cells[x] = &copies[x]
	}
	return cells
}

// forgetRemnants unmarks what is left of secrets that have been all but overwritten.
func forgetRemnants(rows []row) {
	left := map[uv.Link]row{}
	for _, cell := range slices.Concat(rows...) {
		if !cell.Link.IsZero() {
			left[cell.Link] = append(left[cell.Link], cell)
		}
	}
	for _, cells := range left {
		if len(cells) <= maxChance {
			for _, cell := range cells {
				cell.Link = uv.Link{}
			}
		}
	}
}

// isCutOff reports whether span runs over words to the edge of its line, as that
// of a secret's piece does. Such a piece ends with its row, whatever the next holds.
func (r reading) isCutOff(span mask.Span) bool {
	atEdge := span.Start == 0 || r.text[span.Start-1] == '\n' || span.End == len(r.text) || r.text[span.End] == '\n'
	return atEdge && bytes.Contains(r.text[span.Start:span.End], []byte(" "))
}

// withhold marks the end of r if a stream that paused there would keep it back,
// since a program may be in the middle of drawing a secret.
func (s *Screen) withhold(r reading) {
	r.text = bytes.TrimSuffix(r.text, []byte("\n"))
	start := len(r.text)
	for start > 0 && r.cells[start-1] != nil && r.cells[start-1].Link.IsZero() {
		start--
	}
	var passed bytes.Buffer
	stream := s.config.Exact.Writer(&passed)
	_, _ = stream.Write(r.text[start:]) // a buffer takes all
	_ = stream.Flush()
	if start += passed.Len(); start < len(r.text) {
		s.mark(r, []mask.Span{{Start: start, End: len(r.text), Placeholder: withheld}})
	}
}
