package screen

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hostlink-sdk/hostlink/targethost/internal/termtext"
)

// A filter queues what changes the screen. It leaves out questions, whose answers
// nobody would read, and the modes that the parser follows.
type filter Screen

func (f *filter) queue(data ...byte) { (*Screen)(f).queue(data...) }

func (f *filter) Print(r rune) {
	if r < utf8.RuneSelf && !f.inserting {
		f.accents = 0
		f.queue(byte(r))
		return
	}
	var data []byte
	switch {
	case unicode.Is(unicode.Cf, r):
		return
	case unicode.IsMark(r):
		if f.accents++; f.accents > maxAccents {
			return
		}
	case termtext.IsWide(r):
		f.accents, data = 0, append(f.makeRoom(2), beforeWide)
	default:
		f.accents, data = 0, append(f.makeRoom(1), beforeNarrow)
	}
	f.queue(utf8.AppendRune(data, r)...)
}

// makeRoom returns what must come before a character in insert mode.
func (f *filter) makeRoom(columns byte) []byte {
	if !f.inserting {
		return nil
	}
	return []byte{'\x1b', '[', '0' + columns, '@'}
}

func (f *filter) Control(b byte) {
	if '\b' <= b && b <= '\r' {
		f.queue(b)
	}
}

func (f *filter) Escape(intermediate, final byte) {
	switch {
	case intermediate == '(' && (final == '0' || final == 'B'): // line drawing on, or off
		f.queue('\x1b', '(', final)
	case intermediate != 0:
	case final == 'c':
		f.main.backlog, f.alt, f.repainted, f.inserting = f.main.backlog[:0], buffer{}, false, false
		f.queue('\x1b', final)
	case final == 'E':
		f.queue('\r', '\n')
	case strings.IndexByte("78DHM", final) >= 0:
		f.queue('\x1b', final)
	}
}

func (f *filter) Sequence(s *termtext.Sequence) {
	first := s.Parameter(0)
	switch sets := s.Final == 'h' || s.Final == 'l'; {
	case sets && s.Private == '?':
		f.repainted = f.repainted && f.parser.ApplicationKeys
		if !f.parser.AltScreen {
			f.alt = buffer{}
		}
		if first == 6 || first == 7 { // where row 1 is, and whether lines wrap
			f.queue('\x1b', '[', '?', '0'+byte(first), s.Final)
		}
	case s.Private != 0:
	case sets && first == 4:
		f.inserting = s.Final == 'h'
	case s.Final == 's':
		f.Escape(0, '7')
	case s.Final == 'u':
		f.Escape(0, '8')
	case s.Final == 'J' && first == 3: // only the scrollback, but vt would clear the screen
	case s.Final == 'm':
		f.queueSequence(s, 255)
	case strings.IndexByte("@ABCDEFGHIJKLMPSTXZ`abdefgr", s.Final) >= 0:
		home := s.Final == 'H' && first <= 1 && s.Parameter(1) <= 1
		f.repainted = f.repainted || home && f.parser.ApplicationKeys && !f.parser.AltScreen
		f.queueSequence(s, max(f.config.Columns, f.config.Rows))
	}
}

// queueSequence bounds the parameters, since vt takes time for each repeat. It leaves
// out a zero, which stands for the default.
func (f *filter) queueSequence(s *termtext.Sequence, largest int) {
	data := append(make([]byte, 0, 32), "\x1b["...)
	for i, parameter := range s.Parameters {
		if i > 0 {
			data = append(data, ';')
		}
		if parameter > 0 || s.Final == 'm' {
			data = strconv.AppendInt(data, int64(min(parameter, largest)), 10)
		}
	}
	f.queue(append(data, s.Final)...)
}
