package needle

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
	"unicode/utf8"
)

const allBits = 1<<6 - 1

// A pattern is one needle in one encoding.
type pattern struct {
	id int
	// lead is a first base64 digit that is shared with the byte before, or zero.
	// It has too many spellings to be indexed, so it is looked for last.
	lead symbol
	body []symbol
	// head is the body of the needle's first MinLength characters alone. It is
	// nil if the pattern is never reported as open.
	head []symbol
	// wrapped allows a line break between any two symbols.
	wrapped bool
	// blanks are the white space characters that a match may hold.
	blanks string
	// span is the most bytes that the body may take, colour included.
	span int
}

// An encoding turns text into a pattern's lead, body, wrapped and blanks.
type encoding func(a *alphabet, text string) pattern

func asText(a *alphabet, text string) pattern {
	p := pattern{body: make([]symbol, 0, len(text))}
	for _, blank := range []string{" ", "\t", "\r\n"} {
		if strings.ContainsAny(text, blank) {
			p.blanks += blank
		}
	}
	for text != "" {
		_, size := utf8.DecodeRuneInString(text)
		p.body = append(p.body, a.character(text[:size]))
		text = text[size:]
	}
	return p
}

func wrappedPattern(digits int) pattern {
	return pattern{body: make([]symbol, digits), wrapped: true, blanks: "\r\n"}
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
			p.lead, p.body = a.base64Digit(digits[0], allBits>>(2*offset)), p.body[1:]
		}
		return p
	}
}

// patterns returns n in each of its encodings.
func (n Needle) patterns(a *alphabet) []pattern {
	encodings := []encoding{asText, asBase64(0), asBase64(1), asBase64(2)}
	if n.Base64 {
		encodings[0] = asDigits
	}
	if !n.Outline {
		encodings = append(encodings, asHex)
	}
	all := make([]pattern, len(encodings))
	for i, encode := range encodings {
		p := encode(a, n.Text)
		p.id, p.span = n.ID, 2*len(p.body)+256
		if !n.Outline {
			p.head = encode(a, firstCharacters(n.Text, MinLength)).body
			// Room for a colour on each character of a short needle, and for the
			// longest escapes throughout a long one.
			p.span = min(32*len(p.body)+256, 8*len(n.Text)+4096)
		}
		all[i] = p
	}
	return all
}

func firstCharacters(text string, count int) string {
	for i := range text {
		if count == 0 {
			return text[:i]
		}
		count--
	}
	return text
}
