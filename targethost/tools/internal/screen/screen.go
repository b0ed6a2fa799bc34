// Package screen shows what stands on a terminal's screen, as masked text.
//
// The emulator is charmbracelet's vt. Its parser loses text after a control string
// that never ends or a byte that is not UTF-8, so it gets only what termtext's has
// understood. It takes some megabytes, so it starts only once a screen is wanted.
package screen

import (
	"bytes"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/vt"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/internal/termtext"
)

const (
	// maxBacklog is how much output may wait for the emulator. Half of it is
	// enough to fill a screen with coloured text.
	maxBacklog = 128 << 10
	// scrollback is how many rows above the screen may hold the start of a secret.
	scrollback = 64
	// maxAccents keeps a cell small.
	maxAccents = 3
)

// Config describes a screen.
type Config struct {
	Columns, Rows int
	// Exact finds whole secrets and no more. It is shown rows that are half drawn,
	// and rows put together in ways that may be wrong.
	Exact *mask.Masker
	// Masker is for the finished screen.
	Masker *mask.Masker
}

// A Screen takes a terminal's bytes, unmasked, since a placeholder would move all
// that follows it. It is not safe for concurrent use.
type Screen struct {
	config    Config
	parser    *termtext.Parser
	main, alt buffer
	secrets   int // how many have been found

	repainted bool // the cursor has gone home while the keys were a program's
	inserting bool // a character pushes the rest of its row to the right, which vt does not know
	accents   int  // on the last character
}

// A buffer is the main screen or the alternate one.
type buffer struct {
	backlog  []byte
	emulator *vt.Emulator // nil until the backlog is first drawn
}

// New returns an empty screen.
func New(config Config) *Screen {
	s := &Screen{config: config}
	s.parser = termtext.NewParser((*filter)(s))
	return s
}

// Write takes more bytes. It never fails.
func (s *Screen) Write(p []byte) (int, error) {
	s.parser.Feed(p)
	return len(p), nil
}

// FullScreen reports whether a program draws on the screen, and does not print
// lines. Most take the alternate screen.
func (s *Screen) FullScreen() bool { return s.parser.AltScreen || s.repainted }

// Repainted reports whether a program draws on the main screen, as top does.
func (s *Screen) Repainted() bool { return s.repainted }

// ApplicationKeys is that of [termtext.Modes].
func (s *Screen) ApplicationKeys() bool { return s.parser.ApplicationKeys }

func (s *Screen) shown() *buffer {
	if s.parser.AltScreen {
		return &s.alt
	}
	return &s.main
}

// queue adds whole characters and sequences to the backlog.
func (s *Screen) queue(data ...byte) {
	b := s.shown()
	switch b.backlog = append(b.backlog, data...); {
	case len(b.backlog) < maxBacklog:
	case s.FullScreen():
		s.draw()
	default: // what came before the newer half has scrolled away
		newer := b.backlog[maxBacklog/2:]
		newer = newer[max(0, bytes.IndexAny(newer, "\r\n\x1b\x00")):]
		*b = buffer{backlog: append(b.backlog[:0], newer...)}
	}
}

// draw brings the emulator up to date.
func (s *Screen) draw() *vt.Emulator {
	b := s.shown()
	if b.emulator == nil {
		emulator := vt.NewEmulator(s.config.Columns, s.config.Rows)
		emulator.SetScrollbackSize(scrollback)
		emulator.SetCallbacks(vt.Callbacks{CursorPosition: func(from, to uv.Position) {
			if to.Y != from.Y || to.X < from.X || to.X > from.X+2 {
				s.markSecretsAround(emulator, from.Y) // before they can be overwritten in part
			}
		}})
		b.emulator = emulator
	}
	_, _ = b.emulator.Write(b.backlog) // fails only once it is closed
	b.backlog = b.backlog[:0]
	return b.emulator
}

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
	case f.inserting:
		f.accents, data = 0, []byte("\x1b[@")
	default:
		f.accents, data = 0, []byte{0} // as on an xterm, it joins no character before it
	}
	f.queue(utf8.AppendRune(data, r)...)
}

func (f *filter) Control(b byte) { f.queue(b) }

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
