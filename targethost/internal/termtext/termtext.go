// Package termtext turns what a program writes to a terminal into the text
// that a person would have read there: no escapes, a wrapped line in one piece,
// and a redrawn line in its last state.
//
// A [Writer] keeps lines, not a screen. Text that a program places by absolute
// position starts a new line. Its [Parser] also serves those who do keep a screen.
package termtext

import (
	"io"
	"strings"
)

// maxLine is the most characters in a line that can still be redrawn. The
// start of a longer one is written out to make room.
const maxLine = 8192

// A Terminal describes where the bytes were meant to go.
type Terminal struct {
	// Columns is where lines wrap. Zero means 80.
	Columns int
	// Rows is how many lines a program can go back to. Zero means 24.
	Rows int
	// SkipAltScreen leaves out what full-screen programs draw.
	SkipAltScreen bool
	// Hide, if set, is shown a line before any of it is overwritten, and as one
	// the lines that break at the margin. The spans that it returns, sorted and
	// disjoint, appear as their labels from then on, so that neither a redraw
	// nor a break turns a secret into a near miss of one.
	Hide func(line []byte) []Span
}

// A Span is a range of a line's bytes, and the text to show in its place.
type Span struct {
	Start, End int
	Label      string
}

// A Writer takes a terminal's bytes and writes UTF-8 text whose only control
// characters are newline and tab. A line is written when it scrolls out of
// reach, or by Flush. A Writer is not safe for concurrent use.
type Writer struct {
	dst    io.Writer
	parser *Parser
	page
}

// NewWriter returns a Writer that writes text to dst.
func NewWriter(dst io.Writer, terminal Terminal) *Writer {
	if terminal.Columns <= 0 {
		terminal.Columns = 80
	}
	if terminal.Rows <= 0 {
		terminal.Rows = 24
	}
	w := &Writer{dst: dst, page: page{Terminal: terminal, lines: []*line{{}}}}
	w.parser = NewParser(&w.page)
	w.modes = &w.parser.Modes
	return w
}

// Write takes more bytes. Where they were split makes no difference.
func (w *Writer) Write(p []byte) (int, error) {
	for i, b := range p {
		w.parser.feed(b)
		if len(w.out.text) >= 32<<10 {
			if err := w.drain(); err != nil {
				return i, err
			}
		}
	}
	return len(p), w.drain()
}

// Flush writes all that is new on the terminal, an unfinished line too. If such
// a line then grows, only the rest is written; if it is redrawn, it is written
// again, whole, as a line of its own.
func (w *Writer) Flush() error {
	for i, l := range w.lines {
		w.hideAcrossMargin(i)
		if text, changed := w.out.add(&w.page, l, i < len(w.lines)-1); changed {
			l.written, l.shown = true, text
		}
	}
	return w.drain()
}

// Pending returns what Flush would write now, and writes nothing.
func (w *Writer) Pending() []byte {
	out := output{open: w.out.open}
	for i, l := range w.lines {
		w.hideAcrossMargin(i)
		out.add(&w.page, l, i < len(w.lines)-1)
	}
	return out.text
}

// Close ends the stream: an unfinished character or escape is taken for text,
// and all is flushed. It does not close the destination.
func (w *Writer) Close() error {
	w.parser.finish()
	return w.Flush()
}

func (w *Writer) drain() error {
	if len(w.out.text) == 0 {
		return nil
	}
	_, err := w.dst.Write(w.out.text)
	w.out.text = w.out.text[:0]
	return err
}

// An output is text on its way to the destination.
type output struct {
	text []byte
	open *line // the line in which the text so far ends, if no newline has followed it
}

// add appends what is new in l, and returns l's text and whether any of it was.
func (o *output) add(p *page, l *line, finished bool) (text string, changed bool) {
	text = p.text(l)
	blanks, shorter := strings.CutPrefix(l.shown, text)
	changed = !shorter || strings.Trim(blanks, " ") != "" || (finished && !l.written)
	if changed {
		if rest, grew := strings.CutPrefix(text, l.shown); grew && o.open == l {
			o.text = append(o.text, rest...)
		} else {
			o.endLine()
			o.text = append(o.text, text...)
		}
		o.open = l
	}
	if finished && o.open == l {
		o.endLine()
	}
	return text, changed
}

func (o *output) endLine() {
	if o.open != nil {
		o.text, o.open = append(o.text, '\n'), nil
	}
}
