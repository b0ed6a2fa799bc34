package termtext

import "golang.org/x/text/width"

// Print gives r the columns that a line editor reckons with when it wraps.
func (p *page) Print(r rune) {
	if p.skips() {
		return
	}
	if p.put(r); IsWide(r) {
		p.put(secondHalf)
	}
}

// IsWide reports whether r takes two columns.
func IsWide(r rune) bool {
	if r < 0x1100 { // none comes before the Hangul letters
		return false
	}
	kind := width.LookupRune(r).Kind()
	return kind == width.EastAsianWide || kind == width.EastAsianFullwidth
}

func (p *page) skips() bool { return p.SkipAltScreen && p.modes.AltScreen }

func (p *page) Control(b byte) {
	if p.skips() {
		return
	}
	switch b {
	case '\n', '\v', '\f':
		p.newline()
	case '\r':
		p.toColumn(0)
	case '\b':
		p.jump(p.y, max(p.cell()-1, 0))
	case '\t':
		p.put('\t')
	}
}

func (p *page) Escape(intermediate, final byte) {
	if intermediate != 0 || p.skips() {
		return
	}
	switch final {
	case '7':
		p.saveCursor()
	case '8':
		p.restoreCursor()
	case 'D':
		p.down(1)
	case 'E':
		p.newline()
	case 'M':
		p.up(1)
	}
}

func (p *page) Sequence(s *Sequence) {
	if s.Private != 0 || p.skips() {
		return
	}
	mode := s.Parameter(0)
	n := max(mode, 1)
	switch s.Final {
	case 'A':
		p.up(n)
	case 'B':
		p.down(n)
	case 'C':
		p.toColumn(p.column() + n)
	case 'D':
		p.toColumn(p.column() - n)
	case 'E':
		p.down(n)
		p.toColumn(0)
	case 'F':
		p.up(n)
		p.toColumn(0)
	case 'G':
		p.toColumn(n - 1)
	case 'H', 'f':
		p.toScreenRow(n)
		p.toColumn(s.Parameter(1) - 1)
	case 'd':
		p.toScreenRow(n)
	case 'J':
		// Clearing the whole screen takes back nothing that was said.
		if mode == 0 {
			p.eraseBelow()
		}
	case 'K':
		p.eraseInRow(mode)
	case 'P':
		p.deleteCells(n)
	case 'X':
		p.erase(p.x, p.x+n)
	case '@':
		p.insertBlanks(n)
	case 's':
		p.saveCursor()
	case 'u':
		p.restoreCursor()
	}
}

func (p *page) eraseInRow(mode int) {
	start, end := p.rowStart(), p.rowStart()+p.Columns
	switch mode {
	case 0:
		start = p.x
	case 1:
		end = p.cell() + 1
	}
	p.erase(start, end)
}
