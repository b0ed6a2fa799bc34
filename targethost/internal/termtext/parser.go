package termtext

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

const (
	bell   = 0x07
	escape = 0x1b

	// maxString is the longest title, link or other control string. One that
	// runs past this, or past the end of its line, was never going to end.
	maxString = 2048
	// maxParameter keeps a sequence's numbers from overflowing.
	maxParameter = 9999
)

type state uint8

const (
	inText         state = iota
	inEscape             // after ESC
	inIntermediate       // after ESC and a byte such as "("
	inSequence           // after ESC [
	inString             // after ESC ], ESC P and their like
	inStringEnd          // after an ESC in such a string
)

// A parser splits bytes into characters and the control functions of ECMA-48,
// and applies them to a page.
type parser struct {
	page
	state     state
	character []byte // the start of a UTF-8 character
	body      []byte // a control string so far

	parameters [2]int
	parameter  int  // which of them is being read
	private    bool // the sequence is one that moves no text

	applicationKeys bool
}

func (p *parser) feed(b byte) {
	switch {
	case p.state >= inString:
		p.feedString(b)
	case b >= utf8.RuneSelf:
		p.state = inText
		p.feedCharacter(b)
	case len(p.character) > 0:
		p.abandonCharacter()
		p.feed(b)
	case b < ' ' || b == 0x7f:
		p.control(b)
	case p.state == inText:
		p.put(rune(b))
	case p.state == inSequence:
		p.feedSequence(b)
	default:
		p.feedEscape(b)
	}
}

func (p *parser) feedCharacter(b byte) {
	p.character = append(p.character, b)
	for len(p.character) > 0 && utf8.FullRune(p.character) {
		r, size := utf8.DecodeRune(p.character)
		if size == 1 {
			p.putLatin1(p.character[0])
		} else if !unicode.IsControl(r) {
			p.putWide(r)
		}
		p.character = append(p.character[:0], p.character[size:]...)
	}
}

// putWide gives r the columns that a line editor reckons with when it wraps.
func (p *parser) putWide(r rune) {
	p.put(r)
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		p.put(secondHalf)
	}
}

func (p *parser) abandonCharacter() {
	for _, b := range p.character {
		p.putLatin1(b)
	}
	p.character = p.character[:0]
}

func (p *parser) putLatin1(b byte) {
	if unicode.IsControl(rune(b)) {
		p.put(utf8.RuneError)
	} else {
		p.put(rune(b))
	}
}

func (p *parser) control(b byte) {
	p.state = inText
	switch b {
	case escape:
		p.state = inEscape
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

func (p *parser) feedEscape(b byte) {
	if b < '0' {
		p.state = inIntermediate
		return
	}
	direct := p.state == inEscape
	p.state = inText
	if !direct {
		return
	}
	switch b {
	case '[':
		p.state, p.parameters, p.parameter, p.private = inSequence, [2]int{}, 0, false
	case ']', 'P', 'X', '^', '_':
		p.state, p.body = inString, nil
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

func (p *parser) feedString(b byte) {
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
func (p *parser) abandonString() {
	p.state = inText
	for _, b := range p.body {
		p.feed(b)
	}
}

func (p *parser) feedSequence(b byte) {
	switch {
	case b >= '@':
		p.state = inText
		if !p.private {
			p.apply(b)
		} else if (b == 'h' || b == 'l') && p.parameters[0] == 1 {
			p.applicationKeys = b == 'h'
		}
	case b == ';':
		p.parameter++
	case b < '0' || b > '9':
		p.private = true
	case p.parameter < len(p.parameters):
		p.parameters[p.parameter] = min(p.parameters[p.parameter]*10+int(b-'0'), maxParameter)
	}
}

// apply carries out the control sequence that ends in final.
func (p *parser) apply(final byte) {
	mode := p.parameters[0]
	n := max(mode, 1)
	switch final {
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
		p.toColumn(p.parameters[1] - 1)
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

func (p *parser) eraseInRow(mode int) {
	start, end := p.rowStart(), p.rowStart()+p.Columns
	switch mode {
	case 0:
		start = p.x
	case 1:
		end = p.cell() + 1
	}
	p.erase(start, end)
}
