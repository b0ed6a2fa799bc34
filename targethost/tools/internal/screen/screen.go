// Package screen shows what stands on a terminal's screen, as masked text.
//
// The emulator is charmbracelet's vt. Its parser loses text after a control string
// that never ends or a byte that is not UTF-8, so it gets only what termtext's has
// understood. It takes some megabytes, so it starts only once a screen is wanted.
package screen

import (
	"bytes"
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

	// In the backlog, one of these controls comes before each character beyond ASCII. It
	// keeps vt from joining that to the last one, which an xterm does not do.
	beforeNarrow, beforeWide = 0, 1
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
		newer = newer[max(0, bytes.IndexAny(newer, "\r\n\x1b\x00\x01")):]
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
	for i, piece := range bytes.Split(b.backlog, []byte{beforeWide}) {
		if i > 0 && b.emulator.CursorPosition().X >= s.config.Columns-2 {
			_, size := utf8.DecodeRune(piece)
			drawAtMargin(b.emulator, string(piece[:size]))
			piece = piece[size:]
		}
		_, _ = b.emulator.Write(piece) // fails only once it is closed
	}
	b.backlog = b.backlog[:0]
	return b.emulator
}

// drawAtMargin draws a wide character where vt would lose it. Blanks do the wrapping.
func drawAtMargin(emulator *vt.Emulator, character string) {
	blank := func() uv.Position {
		_, _ = emulator.WriteString(" ")
		return emulator.CursorPosition()
	}
	first, second := blank(), blank()
	if second.X < first.X { // the first took the last column
		blank()
	}
	at := uv.Pos(0, second.Y)
	if second.X == first.X {
		at.X = second.X - 1
	}
	emulator.SetCell(at.X, at.Y, &uv.Cell{Content: character, Width: 2, Style: emulator.CellAt(at.X, at.Y).Style})
}
