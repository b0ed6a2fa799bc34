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
	wideGap  = regexp.MustCompile(`(\S) {17,}`)
	longRule = regexp.MustCompile(`───+|═══+|━━━+`)
	unmark   = strings.NewReplacer(highlightStart, "", highlightEnd, "", cursorMark, "")
)

// Text returns the screen, masked, with highlighted text between « and », and ‸ at
// the cursor. Padding is left out, and a run of equal rows is counted.
func (s *Screen) Text() string {
	emulator := s.draw()
	rows, cursor := s.maskedRows(emulator), emulator.CursorPosition()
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

// text returns the row with its marks. Blanks at the ends of a highlight stay outside it.
func (r row) text(lit []background, cursor int) string {
	var (
		text     strings.Builder
		open     background // the highlight that has begun
		blanks   int        // that are written only if something follows them
		previous uv.Link
	)
	end := func() {
		if open != (background{}) {
			text.WriteString(highlightEnd)
			open = background{}
		}
	}
	for x := r.margin(); x < len(r); x++ {
		cell := r[x]
		content := cell.Content
		if cell.Width > 0 && cell.Link.IsZero() {
			previous = uv.Link{}
		} else if content = ""; cell.Width > 0 && cell.Link != previous {
			content, previous = cell.Link.URL, cell.Link
		}
		if lit[x] != open {
			end()
		}
		if content == " " && x != cursor {
			blanks++
			continue
		}
		if content == "" && x != cursor {
			continue
		}
		text.WriteString(strings.Repeat(" ", blanks))
		if blanks = 0; lit[x] != open {
			text.WriteString(highlightStart)
			open = lit[x]
		}
		if x == cursor {
			text.WriteString(cursorMark)
		}
		if content == " " {
			blanks++
		} else {
			text.WriteString(content)
		}
	}
	end()
	line := wideGap.ReplaceAllString(text.String(), "$1    ")
	return longRule.ReplaceAllStringFunc(line, func(rule string) string { return rule[:2*len("─")] })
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
