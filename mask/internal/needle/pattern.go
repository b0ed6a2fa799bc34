package needle

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const allBits = 1<<6 - 1

// A pattern is one needle in one encoding.
type pattern struct {
	id    int
	piece Piece
	// lead is the first digits, if they are shared with the bytes before. They have
	// too many spellings to be indexed, so they are looked for last.
	lead []symbol
	body []symbol
	// head is the body of the needle's first MinLength characters alone. It is
	// nil if the pattern is never reported as open.
	head   []symbol
	layout layout
	// blanks are the white space characters that a match may hold anywhere.
	blanks string
	// span is the most bytes that the body may take, colour included.
	span int
}

// An encoding turns text into a pattern's lead, body, layout and blanks.
type encoding func(a *alphabet, text string) pattern

func asText(a *alphabet, text string) pattern {
	p := pattern{body: make([]symbol, 0, len(text)), blanks: blanksOf(text)}
	if !strings.ContainsAny(text, "\r\n") {
		p.layout = folded
	}
	for text != "" {
		_, size := utf8.DecodeRuneInString(text)
		p.body = append(p.body, a.character(text[:size]))
		text = text[size:]
	}
	return p
}

func blanksOf(text string) (blanks string) {
	for _, blank := range []string{" ", "\t", "\r\n"} {
		if strings.ContainsAny(text, blank) {
			blanks += blank
		}
	}
	return blanks
}

func asUTF16(order binary.AppendByteOrder) encoding {
	return func(a *alphabet, text string) pattern {
		encoded := make([]byte, 0, 2*len(text))
		for _, unit := range utf16.Encode([]rune(text)) {
			encoded = order.AppendUint16(encoded, unit)
		}
		return pattern{body: eachByte(string(encoded), a.rawByte), blanks: blanksOf(text)}
	}
}

func asBytes(a *alphabet, text string) pattern { return pattern{body: eachByte(text, a.rawByte)} }

func asHexRows(a *alphabet, text string) pattern {
	return pattern{body: eachByte(text, a.hexByte), layout: hexRows}
}

// asHexWords is for a dump in little-endian words of two bytes, as from hexdump
// with no options, where text starts offset bytes into a word.
func asHexWords(offset int) encoding {
	return func(a *alphabet, text string) pattern {
		p, neighbour := pattern{layout: hexRows}, []symbol{a.anyHexDigit(), a.anyHexDigit()}
		if offset > 0 {
			p.lead, text = append([]symbol{a.hexByte(text[0])}, neighbour...), text[1:]
		}
		for ; len(text) >= 2; text = text[2:] {
			p.body = append(p.body, a.hexByte(text[1]), a.hexByte(text[0]))
		}
		if text != "" {
			p.body = append(append(p.body, neighbour...), a.hexByte(text[0]))
		}
		return p
	}
}

func asCharRows(a *alphabet, text string) pattern {
	return pattern{body: eachByte(text, a.cell), layout: charRows}
}

func eachByte(text string, spell func(byte) symbol) []symbol {
	body := make([]symbol, len(text))
	for i := range body {
		body[i] = spell(text[i])
	}
	return body
}

func wrappedPattern(digits int) pattern {
	return pattern{body: make([]symbol, digits), layout: wrapped, blanks: "\r\n"}
}

// asDigits is for text that is itself base64.
func asDigits(a *alphabet, digits string) pattern {
	p := wrappedPattern(len(digits))
	for i := range p.body {
		p.body[i] = a.base64Digit(digits[i], allBits)
	}
	return p
}

func asHex(a *alphabet, text string) pattern {
	digits := hex.EncodeToString([]byte(text))
	p := wrappedPattern(len(digits))
	for i := range p.body {
		p.body[i] = a.hexDigit(digits[i])
	}
	return p
}

// asBase64 is for text that starts offset bytes into a group of three. Every
// bit of the text must be there and no other bit counts, so that a match is
// neither more nor less than the whole text.
func asBase64(offset int) encoding {
	return func(a *alphabet, text string) pattern {
		digits := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), text...))[offset:]
		p := asDigits(a, digits)
		last, spare := len(digits)-1, (offset+len(digits))*6-(offset+len(text))*8
		p.body[last] = a.base64Digit(digits[last], allBits&(allBits<<spare))
		if offset > 0 {
			p.lead, p.body = []symbol{a.base64Digit(digits[0], allBits>>(2*offset))}, p.body[1:]
		}
		return p
	}
}

// asBase64Twice is for base64 of base64, with the offsets of each. An inner digit
// that the text shares with a neighbour goes with the match, whatever it is.
func asBase64Twice(inner, outer int) encoding {
	return func(a *alphabet, text string) pattern {
		digits := base64.RawStdEncoding.EncodeToString(append(make([]byte, inner), text...))
		first, last := (inner*8+5)/6, (inner+len(text))*8/6
		p, anyDigit := asBase64(outer)(a, digits[first:last]), a.base64Digit('A', 0)
		if inner > 0 {
			p.lead = append(slices.Repeat([]symbol{anyDigit}, outerDigits(outer == 0)), p.lead...)
		}
		if last < len(digits) {
			p.body = append(p.body, slices.Repeat([]symbol{anyDigit}, outerDigits((outer+last-first)%3 == 0))...)
		}
		return p
	}
}

// outerDigits returns how many more base64 digits one more byte takes.
func outerDigits(atGroupEdge bool) int {
	if atGroupEdge {
		return 2
	}
	return 1
}

// encodings returns the encodings in which n is looked for.
func (n Needle) encodings() []encoding {
	all := []encoding{asText, asBase64(0), asBase64(1), asBase64(2)}
	if n.Base64 {
		all[0] = asDigits
	} else if n.Binary {
		all[0] = asBytes
	}
	switch {
	case n.Piece != Whole && n.Base64: // a key has hundreds of these
		return all[:1]
	case n.Outline:
		return all
	}
	all = append(all, asHex, asHexRows, asCharRows, asHexWords(0), asHexWords(1))
	if utf8.ValidString(n.Text) {
		all = append(all, asUTF16(binary.LittleEndian), asUTF16(binary.BigEndian))
	}
	if !n.Base64 && !n.Binary {
		for offsets := range 9 {
			all = append(all, asBase64Twice(offsets/3, offsets%3))
		}
	}
	return all
}

// patterns returns n in each of its encodings.
func (n Needle) patterns(a *alphabet) []pattern {
	encodings := n.encodings()
	all := make([]pattern, len(encodings))
	for i, encode := range encodings {
		p := encode(a, n.Text)
		p.id, p.piece, p.span = n.ID, n.Piece, 2*len(p.body)+256
		if !n.Outline {
			p.span = roomFor(n.Text)
		}
		if !n.Outline && n.Piece == Whole {
			p.head = encode(a, firstCharacters(n.Text, MinLength)).body
		}
		all[i] = p
	}
	return all
}

// roomFor returns the bytes that text may take: enough for a colour on each
// character of a short one, and for the longest escapes throughout a long one.
// How much a stream keeps back can be seen, so it is the same for all lengths up
// to 128, and then for all up to each power of two.
func roomFor(text string) int { return 4096 + 8<<bits.Len(uint(max(128, len(text))-1)) }

func firstCharacters(text string, count int) string {
	for i := range text {
		if count == 0 {
			return text[:i]
		}
		count--
	}
	return text
}
