package screen

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
)

// The marks in a screen's text.
const (
	highlightStart = "«"
	highlightEnd   = "»"
	cursorMark     = "‸" // before the character that the cursor is on
)

// minRepeats is how many equal rows are worth a count.
const minRepeats = 4

var (
	wideGap  = regexp.MustCompile(`(\S) {17,}|^ {65,}`)
	longRule = regexp.MustCompile(`───+|═══+|━━━+`)
	unmark   = strings.NewReplacer(highlightStart, "", highlightEnd, "", cursorMark, "")
)

// Text returns the screen, masked, with highlighted text between « and », and ‸ at
// the cursor. Padding is left out, and a run of equal rows is counted.
func (s *Screen) Text() string {
	emulator := s.draw()
	rows, cursor := s.maskedRows(emulator, s.config.Masker), emulator.CursorPosition()
	lines := make([]string, len(rows))
	for y, lit := range highlights(rows) {
		cursorAt := -1
		if y == cursor.Y && !s.parser.HiddenCursor {
			cursorAt = cursor.X
		}
		lines[y] = rows[y].text(lit, cursorAt)
	}
	return fold(lines)
}

// WithoutMarks returns a screen's text as a program printed it.
func WithoutMarks(text string) string { return unmark.Replace(text) }

// text returns the row with its marks.
func (r row) text(lit []background, cursor int) string {
	var text strings.Builder
	for start := r.margin(); start < len(r); {
		end := start + 1
		for end < len(r) && lit[end] == lit[start] {
			end++
		}
		stretch := r.plain(start, end, cursor)
		switch words := strings.Trim(stretch, " "); {
		case lit[start] == background{}:
		case words != "": // the blanks at its ends stay outside
			stretch = strings.Replace(stretch, words, highlightStart+words+highlightEnd, 1)
		case stretch == " ": // an empty checkbox
			stretch = highlightStart + stretch + highlightEnd
		}
		text.WriteString(stretch)
		start = end
	}
	line := wideGap.ReplaceAllString(strings.TrimRight(text.String(), " "), "$1    ")
	return longRule.ReplaceAllStringFunc(line, func(rule string) string { return rule[:2*len("─")] })
}

// plain returns the cells from start up to end, with one placeholder where a secret begins.
func (r row) plain(start, end, cursor int) string {
	var text strings.Builder
	for x := start; x < end; x++ {
		if x == cursor {
			text.WriteString(cursorMark)
		}
		if cell := r[x]; cell.Link.IsZero() {
			text.WriteString(cell.Content)
		} else if r.linkBefore(x) != cell.Link {
			text.WriteString(cell.Link.URL)
		}
	}
	return text.String()
}

// linkBefore returns the link of the character before cell x.
func (r row) linkBefore(x int) uv.Link {
	if before := r[:x].trimRight(func(cell *uv.Cell) bool { return cell.Width == 0 }); len(before) > 0 {
		return before[len(before)-1].Link
	}
	return uv.Link{}
}

// margin returns the width of the backdrop to the left of a window. Other blanks
// there are an indent, which matters in an editor.
func (r row) margin() int {
	first := slices.IndexFunc(r, func(cell *uv.Cell) bool { return !isBlank(cell) })
	if first > 0 && isFrame(r[first]) && backgroundOf(r[first]) != backgroundOf(r[0]) {
		return first
	}
	return 0
}

// fold joins lines, less the empty ones at both ends and those that hold only the
// sides of a box.
func fold(lines []string) string {
	lines = slices.DeleteFunc(lines, func(line string) bool { return line != "" && strings.Trim(line, " │║") == "" })
	lines = strings.Split(strings.Trim(strings.Join(lines, "\n"), "\n"), "\n")
	var text []string
	for len(lines) > 0 {
		n := 1
		for n < len(lines) && lines[n] == lines[0] {
			n++
		}
		switch {
		case n < minRepeats:
			text = append(text, lines[:n]...)
		case lines[0] == "":
			text = append(text, fmt.Sprintf("⋮ %d empty rows", n))
		default:
			text = append(text, lines[0], fmt.Sprintf("⋮ %d more of the same", n-1))
		}
		lines = lines[n:]
	}
	return strings.Join(text, "\n")
}
