package termtext

import (
	"unicode"
	"unicode/utf8"
)

const (
	bell   = 0x07
	escape = 0x1b

	// maxString is the longest title, link or other control string. One that
	// runs past this, or past the end of its line, was never going to end.
	maxString = 2048
	// maxParameter keeps a sequence's numbers from overflowing.
	maxParameter  = 9999
	maxParameters = 24
)

type state uint8

const (
	inText      state = iota
	inEscape          // after ESC
	inSequence        // after ESC [
	inString          // after ESC ], ESC P and their like
	inStringEnd       // after an ESC in such a string
)

// A Handler gets the characters and the control functions of ECMA-48, less the
// control strings.
type Handler interface {
	Print(r rune)
	Control(b byte)
	// Escape gets ESC 7 as (0, '7'), and ESC ( B as ('(', 'B').
	Escape(intermediate, final byte)
	// Sequence must not keep s.
	Sequence(s *Sequence)
}

// A Sequence is a control sequence: ESC [, parameters and a final byte.
type Sequence struct {
	Private    byte  // the last byte that was none of these, such as '?', or zero
	Parameters []int // one that is left out is zero
	Final      byte
}

// Parameter returns parameter i, or zero.
func (s *Sequence) Parameter(i int) int {
	if i < len(s.Parameters) {
		return s.Parameters[i]
	}
	return 0
}

// Modes are what programs have asked of the terminal.
type Modes struct {
	ApplicationKeys bool // the arrow keys send ESC O in place of ESC [
	AltScreen       bool // a full-screen program draws on a screen of its own
	HiddenCursor    bool
}

// A Parser splits a terminal's bytes for a Handler. Unlike a real terminal's, it
// loses no text to a control string that never ends, or to a byte that is not UTF-8,
// which it reads as Latin-1.
type Parser struct {
	Modes

	handler      Handler
	state        state
	character    []byte // the start of a UTF-8 character
	body         []byte // a control string so far
	intermediate byte
	sequence     Sequence
}

// NewParser returns a parser that calls handler.
func NewParser(handler Handler) *Parser { return &Parser{handler: handler} }

// Feed takes more bytes. Where they were split makes no difference.
func (p *Parser) Feed(data []byte) {
	for _, b := range data {
		p.feed(b)
	}
}

// finish takes an unfinished character or control string for text.
func (p *Parser) finish() {
	if p.state >= inString {
		p.abandonString()
	}
	p.abandonCharacter()
}

func (p *Parser) feed(b byte) {
	switch {
	case p.state >= inString:
		p.feedString(b)
	case b >= utf8.RuneSelf:
		p.state = inText
		p.feedCharacter(b)
	case len(p.character) > 0:
		p.abandonCharacter()
		p.feed(b)
	case b == escape:
		p.state, p.intermediate = inEscape, 0
	case b < ' ' || b == 0x7f:
		p.state = inText
		p.handler.Control(b)
	case p.state == inText:
		p.handler.Print(rune(b))
	case p.state == inSequence:
		p.feedSequence(b)
	default:
		p.feedEscape(b)
	}
}

func (p *Parser) feedCharacter(b byte) {
	p.character = append(p.character, b)
	for len(p.character) > 0 && utf8.FullRune(p.character) {
		r, size := utf8.DecodeRune(p.character)
		if size == 1 {
			p.printLatin1(p.character[0])
		} else if !unicode.IsControl(r) {
			p.handler.Print(r)
		}
		p.character = append(p.character[:0], p.character[size:]...)
	}
}

func (p *Parser) abandonCharacter() {
	for _, b := range p.character {
		p.printLatin1(b)
	}
	p.character = p.character[:0]
}

func (p *Parser) printLatin1(b byte) {
	if unicode.IsControl(rune(b)) {
		p.handler.Print(utf8.RuneError)
	} else {
		p.handler.Print(rune(b))
	}
}

func (p *Parser) feedEscape(b byte) {
	if b < '0' {
		p.intermediate = b
		return
	}
	p.state = inText
	if p.intermediate == 0 {
		switch b {
		case '[':
			p.state, p.sequence = inSequence, Sequence{Parameters: append(p.sequence.Parameters[:0], 0)}
			return
		case ']', 'P', 'X', '^', '_':
			p.state, p.body = inString, nil
			return
		case 'c': // a full reset
			p.Modes = Modes{}
		}
	}
	p.handler.Escape(p.intermediate, b)
}

func (p *Parser) feedString(b byte) {
	switch {
	case p.state == inStringEnd && b != '\\':
		p.abandonString()
		p.feed(escape)
		p.feed(b)
	case p.state == inStringEnd || b == bell:
		p.state = inText
	case b == escape:
		p.state = inStringEnd
	case b == '\r' || b == '\n' || len(p.body) == maxString:
		p.abandonString()
		p.feed(b)
	default:
		p.body = append(p.body, b)
	}
}

// abandonString takes an unfinished control string for text.
func (p *Parser) abandonString() {
	p.state = inText
	for _, b := range p.body {
		p.feed(b)
	}
}

func (p *Parser) feedSequence(b byte) {
	s := &p.sequence
	switch last := &s.Parameters[len(s.Parameters)-1]; {
	case b >= '@':
		p.state, s.Final = inText, b
		if s.Private == '?' && (b == 'h' || b == 'l') {
			p.setModes(s.Parameters, b == 'h')
		}
		p.handler.Sequence(s)
	case '0' <= b && b <= '9':
		*last = min(*last*10+int(b-'0'), maxParameter)
	case b == ';' && len(s.Parameters) < maxParameters:
		s.Parameters = append(s.Parameters, 0)
	default:
		s.Private = b
	}
}

func (m *Modes) setModes(numbers []int, on bool) {
	for _, number := range numbers {
		switch number {
		case 1:
			m.ApplicationKeys = on
		case 25:
			m.HiddenCursor = !on
		case 47, 1047, 1049:
			m.AltScreen = on
		}
	}
}
