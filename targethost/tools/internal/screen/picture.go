package screen

import (
	"strings"

	uv "github.com/charmbracelet/ultraviolet"

	"github.com/hostlink-sdk/hostlink/mask"
)

// Picture returns the screen's rows for a terminal, with their colours, and with
// masker in place of the screen's own.
func (s *Screen) Picture(masker *mask.Masker) []string {
	rows := s.maskedRows(s.draw(), masker)
	picture := make([]string, len(rows))
	for y, cells := range rows {
		picture[y] = cells.trimRight(func(cell *uv.Cell) bool { return isBlank(cell) && cell.Style.IsZero() }).styled()
	}
	return picture
}

// styled returns the row with its colours. Those inside a secret are left out, as
// they could show where a search has matched.
func (r row) styled() string {
	var text strings.Builder
	var plain, current uv.Style
	for x, cell := range r {
		if cell.Link.IsZero() && cell.Width > 0 && !cell.Style.Equal(&current) {
			text.WriteString(cell.Style.Diff(&current))
			current = cell.Style
		}
		text.WriteString(r.plain(x, x+1, -1))
	}
	if !current.IsZero() {
		text.WriteString(plain.Diff(&current))
	}
	return text.String()
}
