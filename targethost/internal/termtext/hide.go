package termtext

import (
	"slices"
	"unicode/utf8"
)

// maxBrokenRows is over how many rows a program's own wrapping is followed.
const maxBrokenRows = 8

// hide shows lines to Hide as one, and turns the cells that it names into labels.
func (p *page) hide(lines ...*line) {
	var text []byte
	for _, l := range lines {
		for _, cell := range l.cells {
			if cell != secondHalf {
				text = utf8.AppendRune(text, cell) // a hidden one becomes U+FFFD
			}
		}
	}
	spans, offset := p.Hide(text), 0
	for _, l := range lines {
		for i := 0; i < len(l.cells) && len(spans) > 0; i++ {
			if l.cells[i] == secondHalf {
				continue
			}
			if offset >= spans[0].Start {
				l.cells[i] = p.label(spans[0].Label)
			}
			_, size := utf8.DecodeRune(text[offset:])
			if offset += size; offset >= spans[0].End {
				spans = spans[1:]
			}
		}
	}
}

// label returns the cell that stands for name.
func (p *page) label(name string) rune {
	if !slices.Contains(p.labels, name) {
		p.labels = append(p.labels, name)
	}
	return ^rune(slices.Index(p.labels, name))
}

// hideAcrossMargin takes line y, if it fills its row, together with what follows.
// Pagers and editors break a long line there themselves, with a newline.
func (p *page) hideAcrossMargin(y int) {
	end := y + 1
	for end < min(len(p.lines), y+maxBrokenRows) && p.full(p.lines[end-1]) {
		end++
	}
	if p.Hide != nil && end > y+1 {
		p.hide(p.lines[y:end]...)
	}
}

func (p *page) full(l *line) bool { return len(l.cells) > 0 && len(l.cells)%p.Columns == 0 }
